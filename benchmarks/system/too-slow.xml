<?xml version="1.0" encoding="UTF-8"?>
<!-- The same drive at a clock that is too low for its controller. -->
<system version="1" name="motor-too-slow" elf="../../build/system/motor.cortex-m4.elf" target="cortex-m4"
        clock="48MHz" evidence="silicon">
  <interrupts priority-bits="4"/>
  <!-- The loop in main() is all the kernel that there is. -->
  <scheduler switch="40cycles" masked="30cycles"/>
  <main-stack size="1K" reserved="32"/>
  <simulation stimulus="devices.xml"/>

  <interrupt name="encoder" entry="encoder_edge" line="0" priority="1" period="50us" latency="3us">
    <forbid access="fetch read" section=".rodata"/>
  </interrupt>
  <interrupt name="currents" entry="currents_sampled" line="1" priority="2" period="4kHz"/>
  <interrupt name="link" entry="frame_received" line="2" priority="3" period="500us" jitter="5us"/>

  <task name="control" entry="control_step" priority="1" released-by="currents" deadline="100us"/>
</system>
