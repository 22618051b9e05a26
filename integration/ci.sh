#!/bin/sh
# For any CI service: builds an earlier commit beside this one, and compares what they cost.
# Prints a Markdown table, and fails past a threshold or a budget.
#
#   ci.sh origin/main build/firmware.elf 'make' --target cortex-m4 --threshold 5%
#
# Run it from the repository's root. The third argument is the shell command that builds the ELF.
set -eu

if [ $# -lt 3 ]; then
    echo "usage: $0 COMMIT ELF BUILD-COMMAND [OPTION...]" >&2
    exit 2
fi
commit=$1 elf=$2 build=$3
shift 3

old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git archive --output "$old/.tree.tar" "$commit"
(cd "$old" && tar -xf .tree.tar && sh -c "$build") >&2
sh -c "$build" >&2
"${CYCLEBOUND:-cyclebound}" diff "$old/$elf" "$elf" --format markdown "$@"
