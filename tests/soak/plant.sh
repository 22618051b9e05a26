#!/bin/sh
# Shows that the soak can fail: plants each fault of faults.txt in a copy of its source file, and
# tries seeds until a run breaks a claim. A crash does not count.
#   tests/soak/plant.sh FOLDER SEEDS COMPILER LIBRARIES
set -eu
folder=$1 seeds=$2 compiler=$3 libraries=$4
mkdir -p "$folder"

plant() {
    OLD=$2 NEW=$3 awk '
        { at = index($0, ENVIRON["OLD"]) }
        at { $0 = substr($0, 1, at - 1) ENVIRON["NEW"] substr($0, at + length(ENVIRON["OLD"])); found++ }
        { print }
        END { exit found != 1 }' "$1" >"$folder/planted.c" ||
        { echo "$1 no longer has exactly one line with: $2"; return 1; }
    # Its object comes before the library, and so takes the place of the sound one.
    $compiler -w "$folder/planted.c" $libraries -o "$folder/test_soak"
}

hunt() {
    for seed in $(seq "$2" $(($2 + seeds - 1))); do
        if ! "$folder/test_soak" "$seed" 1 >"$folder/log" 2>&1 && grep -q 'failed: see above' "$folder/log"; then
            printf 'caught  %s\n        seed %s: %s\n' "$1" "$seed" "$(sed -n 's/.*error: //p' "$folder/log" | head -n 1)"
            return
        fi
    done
    echo "MISSED  $1"
    return 1
}

grep '^[^#]' "$(dirname "$0")/faults.txt" | {
    status=0
    while read -r file first name && IFS= read -r old && IFS= read -r new; do
        { plant "$file" "${old#-}" "${new#+}" && hunt "$name" "$first"; } </dev/null || status=1
    done
    exit $status
}
