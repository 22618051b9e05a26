<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="generic-rv32">
  <summary>An in-order RV32 core to describe by parameters, with any caches and predictors</summary>
  <core model="generic-rv32" isa="rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb_zcb" alu-cycles="1"
        shift-bits-per-cycle="32" multiply-cycles="1" multiply-high-cycles="1"
        divide-cycles="33" load-cycles="1" store-cycles="1" branch-cycles="1" jump-cycles="1"
        system-cycles="1" bypass="full" load-delay="1" multiply-delay="1"
        prediction="not-taken" branch-penalty="2" jump-penalty="1" trap-cycles="2"/>
  <region name="memory" start="0" size="4G" wait-states="0"/>
  <predictor bimodal="16" btb="0"/>
  <cache name="icache" size="256" ways="2"/>
  <cache name="dcache" size="128" write="back"/>
  <cache name="l2" size="1K"/>
  <energy CYCLES="1.5"/>
</target>
