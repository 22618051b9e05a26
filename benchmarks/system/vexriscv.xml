<?xml version="1.0" encoding="UTF-8"?>
<system version="1" name="motor" elf="../../build/system/motor.vexriscv.elf" target="vexriscv"
        clock="100MHz" evidence="manual">
  <interrupts dispatcher="trap"/>
  <!-- The loop in main() is all the kernel that there is. -->
  <scheduler switch="200cycles" masked="150cycles"/>
  <main-stack size="1K" reserved="32"/>
  <simulation stimulus="devices.xml"/>

  <interrupt name="encoder" entry="encoder_edge" line="0" priority="1" period="100us" latency="35us">
    <forbid access="fetch read" section=".rodata"/>
  </interrupt>
  <interrupt name="currents" entry="currents_sampled" line="1" priority="2" period="4kHz"/>
  <interrupt name="link" entry="frame_received" line="2" priority="3" period="500us" jitter="5us"/>

  <task name="control" entry="control_step" priority="1" released-by="currents" deadline="200us"/>
</system>
