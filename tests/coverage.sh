#!/bin/sh
# Prints the share of the lines in each folder of src that the tests ran, and fails if the whole is
# under MINIMUM percent. BUILD_FOLDER/lines.info has every line, for genhtml.
#   tests/coverage.sh BUILD_FOLDER MINIMUM
set -eu

# The initial capture lists the files that no test has loaded.
lcov --quiet --capture --initial --directory "$1/src" --output-file "$1/none.info"
lcov --quiet --capture --directory "$1/src" --output-file "$1/run.info"
lcov --quiet --add-tracefile "$1/none.info" --add-tracefile "$1/run.info" --output-file "$1/lines.info"

awk -F '[:,]' -v root="$(pwd -P)/src/" -v minimum="$2" '
    function show(name, ran, all) { return sprintf("%-16s %6d of %6d  %5.1f%%", name, ran, all, 100 * ran / all) }
    $1 == "SF" { folder = index($2, root) == 1 ? substr($2, length(root) + 1) : ""; sub("/.*", "", folder) }
    $1 == "DA" && folder != "" { lines[folder]++; total++; if ($3 != 0) { hit[folder]++; total_hit++ } }
    END {
        for (folder in lines) print show("src/" folder, hit[folder], lines[folder]) | "sort"
        close("sort")
        print show("in all", total_hit, total)
        exit 100 * total_hit < minimum * total
    }' "$1/lines.info"
