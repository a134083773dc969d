# code prints a file without what formatting may change: comments, space, the kind of quotes and trailing commas.
code() {
  { sed 's://.*::' "$1" | tr -d ' \t\r\n' | tr "'\`" '""'; echo; } | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g; s/,([)}])/\1/g'
}
has() { code "$1" | grep -Eq "$2" || { echo "$1: $3"; exit 1; }; }

has src/doors/pool.ts 'if\((load<=shelf\.bears|shelf\.bears>=load|!\(load>shelf\.bears\))\)[{]?returnshelf\.size' 'a parcel at the limit does not fit'
has src/doors/pool.ts 'bears:2_?000[}].*bears:8_?000[}].*bears:25_?000[}]' 'the limits have changed'
has src/doors/pool.ts 'door<=last' 'the range of doors has changed'
