#!/bin/sh
# Runs cmocka programs side by side, shows the output of those that fail, and counts their cases.
#   tests/run.sh JOBS PROGRAM...
set -u

if [ "$1" = --one ]; then
    if "$2" >"$2.log" 2>&1; then
        echo "ok      $2"
    else
        status=$?
        # A program that crashed has reported no failure of its own.
        grep -q '^\[  FAILED  \]' "$2.log" || echo "[  FAILED  ] exit_status_$status" >>"$2.log"
        printf 'FAILED  %s\n%s\n' "$2" "$(grep -v '^\[       OK \]' "$2.log")"
    fi
    exit 0
fi

jobs=$1
shift
printf '%s\n' "$@" | xargs -P "$jobs" -n 1 sh "$0" --one || exit 1

passed=0
failed=0
for program; do
    passed=$((passed + $(grep -c '^\[       OK \]' "$program.log")))
    failed=$((failed + $(grep '^\[  FAILED  \] [^0-9]' "$program.log" | sort -u | wc -l)))
done
echo "$passed passed, $failed failed"
[ "$failed" = 0 ] && [ "$passed" -gt 0 ]
