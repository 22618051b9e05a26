<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="rp2040">
  <summary>Raspberry Pi RP2040: one Cortex-M0+, running from QSPI flash through the XIP cache</summary>
  <evidence level="manual">From the datasheet. The time of a flash read is calculated, for quad
    continuous reads at half the core's clock, and no measurement confirms it. The other core and
    DMA are taken to be idle unless they are declared.</evidence>
  <core model="cortex-m0plus" isa="armv6-m" multiplier="fast"/>
  <clock frequency="125MHz"/>
  <chip masters="a second core and DMA"/>
  <control address="0x14000000" reset="0x3" cache="0x1"/>
  <cache name="cache" size="16K" ways="2" line="8" policy="random" write="through"
         write-allocate="no" shared="yes"/>
  <region name="rom" start="0" size="16K" kind="rom" cached="no"/>
  <!-- Each word of a line may be a read of its own, of 20 flash clocks. -->
  <region name="flash" start="0x10000000" size="16M" kind="rom" wait-states="40"
          burst-wait-states="15" write-wait-states="0" unsure-wait-states="44"/>
  <region name="flash-uncached" start="0x13000000" alias-of="flash" cached="no"
          unsure-wait-states="10"/>
  <region name="xip-control" start="0x14000000" size="80M" kind="device" unsure-wait-states="2"/>
  <region name="xip-registers" start="0x14000000" size="16K" kind="device" unsure-wait-states="2"
          model="rp2040-aliases"/>
  <region name="sram" start="0x20000000" size="264K" kind="ram" cached="no"/>
  <region name="apb" start="0x40000000" size="512K" kind="device" wait-states="2"
          write-wait-states="3" unsure-wait-states="2" model="rp2040-aliases"/>
  <region name="ahb" start="0x50000000" size="5M" kind="device" unsure-wait-states="2"
          model="rp2040-aliases"/>
  <region name="sio" start="0xd0000000" size="4K" kind="device" bus="1" model="rp2040-sio"/>
  <region name="private" start="0xe0000000" size="1M" kind="device" cached="no"/>
</target>
