<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="stm32f103">
  <summary>STMicroelectronics STM32F103: a Cortex-M3 behind a flash prefetch buffer</summary>
  <evidence level="silicon">Checked against published measurements at zero and two wait states, but
    not cycle-exact. It assumes the fewest flash wait states for the clock, the prefetch buffer on,
    APB1 at no less than half the core's clock and APB2 at all of it.</evidence>
  <core model="cortex-m3" isa="armv7-m" prefetch="on" priority-bits="4"/>
  <clock frequency="72MHz" max="72MHz"/>
  <chip masters="DMA controllers"/>
  <control address="0x40022000" reset="0x30" region="flash" wait-states="0x7" prefetch="0x10"/>
  <region name="flash" start="0x08000000" size="1M" kind="rom" width="8" hz-per-wait-state="24MHz"
          write-wait-states="0"/>
  <region name="boot" start="0" alias-of="flash"/>
  <region name="information" start="0x1ffff000" size="4K" kind="device" width="8"
          hz-per-wait-state="24MHz" write-wait-states="0"/>
  <region name="sram" start="0x20000000" size="96K" kind="ram" bus="1"/>
  <region name="sram-bits" start="0x22000000" size="32M" kind="device" bus="2" wait-states="1"
          unsure-wait-states="2" bits-of="sram"/>
  <region name="apb1" start="0x40000000" size="64K" kind="device" bus="2" wait-states="3"
          unsure-wait-states="4"/>
  <region name="apb2" start="0x40010000" size="32K" kind="device" bus="2" wait-states="1"
          unsure-wait-states="2"/>
  <region name="ahb" start="0x40018000" size="96K" kind="device" bus="2" wait-states="1"
          unsure-wait-states="2"/>
  <region name="peripheral-bits" start="0x42000000" size="32M" kind="device" bus="2" wait-states="3"
          write-wait-states="7" unsure-wait-states="8" bits-of="apb1 apb2 ahb"/>
  <region name="private" start="0xe0000000" size="1M" kind="device" bus="4"/>
</target>
