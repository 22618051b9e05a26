#!/bin/sh
# Makes the files that the examples in --help name: in FOLDER/arm for Cortex-M, else in FOLDER/rv32.
#   tests/cli/examples/prepare.sh FOLDER
set -eu
source=$PWD/tests/cli/examples/firmware.c
platform=$PWD/benchmarks/platform
mkdir -p "$1/arm" "$1/rv32/config"

cd "$1/arm"
arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -O2 -g -nostdlib -Wl,--defsym=__rom=0x08000000 \
    -T "$platform/link.ld" "$platform/start-arm.S" "$source" -o firmware.elf
cp firmware.elf old.elf
cp firmware.elf new.elf
head -c 128 /dev/zero >ram.bin

cd ../rv32
gcc='riscv64-unknown-elf-gcc -march=rv32im -misa-spec=2.2 -mabi=ilp32 -O2 -g -nostdlib'
$gcc -c "$source" -o filter.o
$gcc -T "$platform/link.ld" "$platform/start-rv32.S" filter.o -o firmware.elf
echo 'int scale(int x) { return 3 * x; }' | $gcc -c -x c - -o scale.o
riscv64-unknown-elf-ar rc libdsp.a scale.o

echo '<target version="1" name="mine" extends="ibex"/>' >mine.xml
echo '<system version="1" elf="firmware.elf" target="ibex" clock="50MHz">
  <task entry="task" priority="1" period="1ms"/></system>' >system.xml
echo '<device><name>Chip</name><size>32</size><peripherals><peripheral><name>UART</name>
  <baseAddress>0x40011000</baseAddress><registers><register><name>SR</name>
  <addressOffset>0</addressOffset></register></registers></peripheral></peripherals></device>' \
    >STM32F407.svd
echo 'memory_region,rom,0x00000000,131072,cached' >csr.csv
task=0x$(riscv64-unknown-elf-nm firmware.elf | sed -n 's/ T task$//p')
printf '%s\n' '1651 1 0 0 0' 0x1 "$task" 0x0 0x10 0x0 "$task" 0x0 0x74 >dump.dat

cyclebound simulate firmware.elf -t ibex --retire-log rtl.trace --din run.din
cyclebound estimate firmware.elf -t ibex --format json -o baseline.json
cyclebound analyze firmware.elf -t ibex -e task --certificate task.cert
cyclebound check system.xml --certificate system.cert
cp system.xml config
