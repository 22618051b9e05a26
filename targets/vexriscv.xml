<?xml version="1.0" encoding="UTF-8"?>
<target version="1" name="vexriscv">
  <summary>VexRiscv, LiteX's standard variant: five stages, two caches and a store queue</summary>
  <evidence level="exact">Cycle-exact against the RTL (pythondata-cpu-vexriscv 1979a644) with two
    Wishbone memories that wait four cycles and then burst.</evidence>
  <core model="vexriscv" isa="rv32im_zicsr_zifencei_xvexriscv"/>
  <region name="memory" start="0" size="2G" wait-states="4" burst-wait-states="0"/>
  <region name="io" start="0x80000000" size="2G" wait-states="4" burst-wait-states="0"
          cached="code"/>
  <cache name="icache" size="4K" ways="1" line="32"/>
  <cache name="dcache" size="4K" ways="1" line="32" write="through" write-allocate="no"/>
</target>
