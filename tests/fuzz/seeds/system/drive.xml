<system version="1" name="drive" elf="build/drive.elf" target="stm32f4" clock="168MHz" evidence="silicon">
  <annotations pragmas="false"/>
  <sources folder="src"/>
  <master name="adc-dma" uses="sram apb2" cycles="4" writes="samples"/>
  <scheduler urgent="higher" locking="inheritance" switch="400cycles" tick-period="1ms" tick-cost="350" priority="5" context="160">
    <blocking function="vTaskDelay"/>
  </scheduler>
  <interrupts priority-bits="4" priority-group="3" float-stacking="lazy"/>
  <main-stack size="1K" reserved="128"/>
  <simulation stimulus="devices.xml" start-up="2ms"/>
  <interrupt name="pwm" entry="pwm_handler" line="25" priority="2" period="20kHz" latency="1us">
    <forbid access="fetch read" region="flash"/>
    <forbid access="write" start="0x20000000" size="4K"/>
  </interrupt>
  <interrupt name="adc" entry="adc_handler" line="18" priority="6" period="1ms"/>
  <task name="control" entry="control" waits-in="take" priority="3" released-by="adc" deadline="300us" stack="1K" stack-use="96">
    <uses resource="state" from="lock" to="unlock"/>
    <suspends in="lock" for="0" times="2"/>
    <disables interrupt="adc" for="5us"/>
  </task>
  <background entry="idle"/>
</system>
