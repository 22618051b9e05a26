<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="stm32f4">
  <summary>STMicroelectronics STM32F405 and F407: a Cortex-M4F behind the ART flash caches</summary>
  <evidence level="silicon">Checked against published measurements at zero and five wait states, but
    not cycle-exact. It assumes a supply of 2.7 V or more, the fewest flash wait states for the
    clock, prefetch and both caches on, APB1 at no less than a quarter of the core's clock and APB2
    at no less than half.</evidence>
  <core model="cortex-m4" isa="armv7e-m+fp" prefetch="on" priority-bits="4"/>
  <clock frequency="168MHz" max="180MHz"/>
  <chip masters="DMA controllers, Ethernet and USB"/>
  <control address="0x40023c00" region="flash" wait-states="0xf" prefetch="0x100" icache="0x200"
           dcache="0x400"/>
  <cache name="icache" size="1K" ways="full" line="16" policy="lru"/>
  <cache name="dcache" size="128" ways="full" line="16" policy="lru" write="through"
         write-allocate="no"/>
  <region name="flash" start="0x08000000" size="1M" kind="rom" width="16" hz-per-wait-state="30MHz"
          write-wait-states="0"/>
  <region name="boot" start="0" alias-of="flash"/>
  <region name="ccm" start="0x10000000" size="64K" kind="ram" cached="no" bus="3"/>
  <region name="information" start="0x1fff0000" size="64K" kind="device" width="16"
          hz-per-wait-state="30MHz" write-wait-states="0"/>
  <region name="sram" start="0x20000000" size="128K" kind="ram" cached="no" bus="1"/>
  <region name="sram-bits" start="0x22000000" size="32M" kind="device" bus="2" wait-states="1"
          unsure-wait-states="2" bits-of="sram"/>
  <region name="apb1" start="0x40000000" size="64K" kind="device" bus="2" wait-states="7"
          unsure-wait-states="6"/>
  <region name="apb2" start="0x40010000" size="64K" kind="device" bus="2" wait-states="3"
          unsure-wait-states="4"/>
  <region name="ahb1" start="0x40020000" size="384K" kind="device" bus="2" unsure-wait-states="2"/>
  <region name="peripheral-bits" start="0x42000000" size="32M" kind="device" bus="2" wait-states="7"
          write-wait-states="15" unsure-wait-states="12" bits-of="apb1 apb2 ahb1"/>
  <region name="ahb2" start="0x50000000" size="388K" kind="device" bus="2" unsure-wait-states="2"/>
  <region name="private" start="0xe0000000" size="1M" kind="device" bus="4"/>
</target>
