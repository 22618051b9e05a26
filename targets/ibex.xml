<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="ibex">
  <summary>lowRISC Ibex, small configuration: two stages and a three-cycle multiplier</summary>
  <evidence level="exact">Cycle-exact against the RTL (ibex 8b8ee086) with separate code and data
    memories that answer in the cycle after a request.</evidence>
  <core model="ibex" isa="rv32imc_zicsr_zifencei" configuration="small"/>
  <region name="memory" start="0" size="4G"/>
</target>
