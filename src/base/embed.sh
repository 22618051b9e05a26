#!/bin/sh
# Prints the C source of embedded_files (base/embedded.h) for the files named as arguments.
set -eu

echo '#include "base/embedded.h"'
index=0
for path; do
    echo "static const unsigned char data_${index}[] = {"
    od -An -v -tu1 "$path" | sed 's/[0-9][0-9]*/&,/g'
    echo '0 };'
    index=$((index + 1))
done

echo 'const EmbeddedFile embedded_files[] = {'
index=0
for path; do
    echo "{ \"$path\", (const char *)data_$index, sizeof data_$index - 1 },"
    index=$((index + 1))
done
echo '{ 0 } };'
