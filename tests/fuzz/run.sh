#!/bin/sh
# Fuzzes one reader, going on from what earlier runs learnt, and shows any finding.
#   tests/fuzz/run.sh BUILD_FOLDER SECONDS READER
set -eu

work=$1/work/$3
mkdir -p "$work/corpus"
# GLib's own allocator would hide its blocks from the sanitizer.
if G_SLICE=always-malloc FUZZ_READER=$3 "$1/fuzzer" -max_total_time="$2" -timeout=20 \
    -rss_limit_mb=2048 -artifact_prefix="$work/" "$work/corpus" "tests/fuzz/seeds/$3" >"$work/log" 2>&1; then
    echo "ok      $3: $(tail -n 1 "$work/log")"
else
    printf 'FAILED  %s, logged in %s\n%s\n' "$3" "$work/log" "$(grep -v '^#[0-9]' "$work/log" | tail -n 40)"
    exit 1
fi
