#!/bin/sh
# Shares seeds out among copies of test_soak, shows each failure at once, and adds up the counts.
#   tests/soak/run.sh JOBS PROGRAM FIRST COUNT
set -eu
jobs=$1 program=$2 first=$3 count=$4
end=$((first + count))
batch=25

for seed in $(seq "$first" $batch $((end - 1))); do
    echo "$seed $((end - seed < batch ? end - seed : batch))"
done | xargs -P "$jobs" -L 1 "$program" 2>&1 | {
    programs=0 bounded=0 held=0 unbounded=0 failed=0 times=
    while IFS= read -r line; do
        case $line in
        'seed '*' held, '*)
            set -- $line
            programs=$((programs + 1)) bounded=$((bounded + ($3 > 0)))
            held=$((held + $3)) unbounded=$((unbounded + $5)) failed=$((failed + $9))
            times="$times${12} s for seed ${2%:}\n"
            [ $((programs % batch)) -ne 0 ] && [ $programs -ne "$count" ] ||
                echo "$programs of $count programs, $bounded with a bound:" \
                     "$held analyses held, $unbounded gave no bound, $failed failed" ;;
        '['* | '' | ' '*' FAILED '*) ;;
        *) printf '%s\n' "$line" ;;
        esac
    done
    echo "The slowest:"
    printf "$times" | sort -rn | head -n 5
    [ $programs -eq "$count" ] && [ $failed -eq 0 ] && [ $held -gt 0 ]
}
