<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="hazard3">
  <summary>Hazard3 as in the RP2350: three stages, a fetch buffer and a one-entry predictor</summary>
  <evidence level="exact">Cycle-exact against the RTL (Hazard3 v1.0.1) with separate code and data
    memories that have no wait states.</evidence>
  <core model="hazard3" isa="rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb_zcb_zcmp"/>
  <region name="memory" start="0" size="4G"/>
</target>
