<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="picorv32">
  <summary>PicoRV32 with serial multiply and divide, a two-stage shifter and one memory port</summary>
  <evidence level="exact">Cycle-exact against the RTL (picorv32 87c89acc) with memory that answers
    in the cycle after a request.</evidence>
  <core model="picorv32" isa="rv32imc_zicsr"/>
  <region name="memory" start="0" size="4G"/>
</target>
