<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="cortex-m0">
  <summary>Arm Cortex-M0 with the single-cycle multiplier and memory that never waits</summary>
  <evidence level="silicon">Arm's timing table, which matches published STM32F0 measurements at zero
    wait states. Exceptions, barriers and special registers are known only as ranges.</evidence>
  <core model="cortex-m0" isa="armv6-m" multiplier="fast"/>
  <region name="memory" start="0" size="4G"/>
</target>
