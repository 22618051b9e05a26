<system version="1" elf="firmware.elf" target="ibex" clock="50MHz">
  <set key="memory.wait-states" value="0"/>
  <annotations file="facts.ffx"/>
  <scheduler switch="50" tick-period="10ms" tick-cost="70" locking="inheritance" masked="90"/>
  <interrupt name="irq" wcet="200" priority="0" period="1s"/>
  <task name="low" wcet="15ms" priority="1" period="100ms" jitter="1ms"><uses resource="x" for="10"/></task>
  <task entry="task" priority="2" period="50ms" deadline="38.5ms" stack="512"><uses resource="x" for="20"/></task>
</system>
