#!/bin/bash
# Prints the simulator's speed, in millions of instructions a CPU second: the best of $RUNS runs.
# Run it from the project's root, after make:
#   benchmarks/speed.sh [TARGET[:BUILD[:FLASH_ADDRESS]]...]
#   benchmarks/speed.sh --profile TARGET[:BUILD...]    each kind of profile, beside the plain run
set -eu

tool=${TOOL:-build/cyclebound}
read -ra programs <<<"${PROGRAMS:-fft interp softfloat}"
unset PROGRAMS # It means a folder to benchmarks/Makefile.
cycles=${CYCLES:-2e8}
runs=${RUNS:-5}

# Sets `elf` and `options` for a program on TARGET[:BUILD[:FLASH_ADDRESS]].
prepare() {
    local target build flash out
    IFS=: read -r target build flash <<<"$2"
    out=$PWD/build/speed/${flash:-0}
    elf=$out/$1.${build:-rv32im-O2}.elf
    options=(--target "$target" --max-cycles "$cycles" ${flash:+--set sram.size=264K})
    make -s -C benchmarks OUT="$out" MAIN=platform/repeat.c ARM_ROM="${flash:-0}" "$elf"
}

# A run ends at its limit, so its exit status is 1.
rate() {
    local TIMEFORMAT='%U %S' count
    count=$("$tool" simulate "$elf" "${options[@]}" --format csv 2>/dev/null |
        awk -F, '$1 == "INSTRUCTIONS" { print $2 }')
    for ((run = 0; run < runs; run++)); do
        { time "$tool" "$@" "$elf" "${options[@]}" >/dev/null 2>&1; } 2>&1 || true
    done | awk -v count="$count" '!best || $1 + $2 < best { best = $1 + $2 }
                                  END { if (!count) exit 1; printf "%11.0f", count / best / 1e6 }'
}

# row TITLE CASE COMMAND...
row() {
    printf '%-46s' "$1"
    for program in "${programs[@]}"; do
        prepare "$program" "$2"
        rate "${@:3}"
    done
    echo
}

printf '%46s' ''
printf '%11s' "${programs[@]}"
echo
if [ "${1:-}" = --profile ]; then
    for command in simulate profile 'profile --event stalls' 'profile --view lines' \
        'profile --view coverage' 'profile --event CYCLES:1000' 'profile --view data' \
        'profile --inlined' 'profile --record build/speed/run.trace'; do
        # shellcheck disable=SC2086
        row "$command" "${2:-ibex}" $command
    done
    exit
fi
[ $# -gt 0 ] || set -- picorv32 ibex hazard3 vexriscv cortex-m0:m0-Os cortex-m0plus:m0-Os \
    cortex-m3:m3-O2 cortex-m4:m4f-O2 stm32f103:m3-O2:0x08000000 stm32f4:m4f-O2:0x08000000 \
    rp2040:m0-Os:0x10000000
for case; do
    row "${case%%:*}" "$case" simulate
done
