# code prints a file without what formatting may change: comments, space, the kind of quotes and trailing commas.
code() {
  { sed 's://.*::' "$1" | tr -d ' \t\r\n' | tr "'\`" '""'; echo; } | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g; s/,([)}])/\1/g'
}
has() { code "$1" | grep -Eq "$2" || { echo "$1: $3"; exit 1; }; }

has src/pricing/tariff.ts 'exportconstGRACE(:number)?=36(;|export|$)' 'GRACE is not 36'
has src/pricing/tariff.ts 'HOURLY=4\.5(;|export|$)' 'the hourly fee has changed'
has src/pricing/fees.ts 'GRACE' 'the fee no longer depends on GRACE'
