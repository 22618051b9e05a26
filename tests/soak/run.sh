#!/bin/sh
# Shares seeds out among copies of test_soak, shows their failures, and adds up their counts.
#   tests/soak/run.sh JOBS PROGRAM FIRST COUNT
set -eu
jobs=$1 program=$2 first=$3 count=$4
end=$((first + count))
batch=25

for seed in $(seq "$first" $batch $((end - 1))); do
    echo "$seed $((end - seed < batch ? end - seed : batch))"
done | xargs -P "$jobs" -L 1 "$program" 2>&1 | awk -v count="$count" '
    /^[0-9]+ programs: / {
        programs += $1; held += $3; unbounded += $6; failed += $10
        printf "%d of %d programs: %d analyses held, %d gave no bound, %d failed\n",
               programs, count, held, unbounded, failed
        fflush()
        next
    }
    !/^(\[|$| [0-9]+ FAILED)/ { print }
    END { exit programs != count || failed > 0 || held == 0 }'
