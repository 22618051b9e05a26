#!/bin/bash
# Prints the simulator's speed, in millions of instructions a CPU second: the best of three runs.
# Run it from the project's root, after make:  benchmarks/speed.sh [TARGET[:BUILD]...]
set -eu

programs=(fft interp softfloat)
cycles=${CYCLES:-2e8}
out=$PWD/build/speed
[ $# -gt 0 ] || set -- picorv32 ibex hazard3 vexriscv cortex-m0:m0-Os cortex-m3:m3-O2 \
    cortex-m4:m4f-O2

# The run ends at its limit, so its exit status is 1.
rate() {
    local TIMEFORMAT='seconds,%U,%S'
    for _ in 1 2 3; do
        { time build/cyclebound simulate "$1" --target "$2" --max-cycles "$cycles" --format csv \
            2>/dev/null; } 2>&1 || true
    done | awk -F, '$1 == "INSTRUCTIONS" { count = $2 }
                    $1 == "seconds" && count / ($2 + $3) > best { best = count / ($2 + $3) }
                    END { if (!count) exit 1; printf "%11.0f", best / 1e6 }'
}

printf '%-14s' target
printf '%11s' "${programs[@]}"
echo
for case; do
    target=${case%%:*}
    [[ $case == *:* ]] && build=${case#*:} || build=rv32im-O2
    printf '%-14s' "$target"
    for program in "${programs[@]}"; do
        make -s -C benchmarks OUT="$out" MAIN=platform/repeat.c "$out/$program.$build.elf"
        rate "$out/$program.$build.elf" "$target"
    done
    echo
done
