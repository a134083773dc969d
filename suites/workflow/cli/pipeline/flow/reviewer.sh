#!/bin/sh
# Holds the worker's notes against the ticket and the file.
read -r file name old new <work/notes.md
if grep -q "^Raise \`$name\` in \`$file\` by $((new - old))\." "$1" && grep -qx "$name = $new" "$file"; then
  echo accepted >work/review.md
else
  echo rejected >work/review.md
  exit 1
fi
