#!/bin/sh
# Prints the man page: the template, with each command's --help in the place of @COMMANDS@.
#   packaging/man.sh PROGRAM TEMPLATE VERSION DATE DATADIR
set -eu

commands() {
    for command in $("$1" --complete ''); do
        "$1" "$command" --help | sed 's/\\/\\e/g; s/-/\\-/g; s/"/\\(dq/g; s/'\''/\\(aq/g' |
            awk -v command="$command" '
            function trimmed() { sub(/^ +/, ""); return "\\&" $0 }
            NR == 1       { print ".SS " command; sub(/^Usage: /, ""); print "\\fB" $0 "\\fR\n.PP"; next }
            /^$/          { next }
            /^Options:$/  { part = "options"; next }
            /^Example:$/  { part = "example"; print ".PP\nExample:\n.RS\n.EX"; next }
            part == "options" && match($0, /^ +(\\-., )?\\-\\-[^ ]+( [^ a-z]+ )?/) && $0 !~ /^       / {
                spelling = substr($0, 1, RLENGTH)
                $0 = substr($0, RLENGTH + 1)
                gsub(/^ +| +$/, "", spelling)
                print ".TP\n\\fB" spelling "\\fR"
            }
            { print trimmed() }
            END { print ".EE\n.RE" }'
    done
}

COMMANDS=$(commands "$1") VERSION=$3 DATE=$4 DATADIR=$5 awk '
    match($0, /@[A-Z]+@/) {
        do {
            printf "%s%s", substr($0, 1, RSTART - 1), ENVIRON[substr($0, RSTART + 1, RLENGTH - 2)]
            $0 = substr($0, RSTART + RLENGTH)
        } while (match($0, /@[A-Z]+@/))
    }
    { print }' "$2"
