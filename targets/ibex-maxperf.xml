<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="ibex-maxperf" extends="ibex">
  <summary>lowRISC Ibex, maxperf configuration: three stages and a single-cycle multiplier</summary>
  <core isa="rv32imc_zicsr_zifencei_zcb_zcmp" configuration="maxperf"/>
</target>
