<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="cortex-m3">
  <summary>Arm Cortex-M3 with memory that never waits</summary>
  <evidence level="silicon">Checked against published STM32F1 measurements at zero wait states, but
    not cycle-exact: the bounds carry a margin for what the model leaves out.</evidence>
  <core model="cortex-m3" isa="armv7-m"/>
  <region name="code" start="0" size="512M" bus="0"/>
  <region name="system" start="0x20000000" size="3584M" bus="1"/>
  <region name="private" start="0xe0000000" size="1M" kind="device" bus="4"/>
</target>
