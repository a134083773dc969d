#!/bin/sh
# Raises the setting that a ticket names.
set -eu
set -- $(sed -n 's/^Raise `\(.*\)` in `\(.*\)` by \([0-9]*\)\..*/\1 \2 \3/p' "$1")
old=$(sed -n "s/^$1 = //p" "$2")
text=$(sed "s/^$1 = .*/$1 = $((old + $3))/" "$2")
echo "$text" >"$2"
echo "$2 $1 $old $((old + $3))" >work/notes.md
