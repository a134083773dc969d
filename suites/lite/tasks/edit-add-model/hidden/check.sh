# code prints a file without what formatting may change: comments, space, the kind of quotes and trailing commas.
code() {
  { sed 's://.*::' "$1" | tr -d ' \t\r\n' | tr "'\`" '""'; echo; } | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g; s/,([)}])/\1/g'
}
has() { code "$1" | grep -Eq "$2" || { echo "$1: $3"; exit 1; }; }

file=src/doors/controller.ts
driver='Classic'
if code $file | grep -Eq 'import[{]([^}]*,)?SerialDriver(,[^}]*)?[}]from"\./drivers(\.js)?"'; then
  driver='(Classic|SerialDriver)'
fi
for entry in "K3\"?:$driver" "K1\"?:$driver" 'K2"?:Outdoor' 'M1"?:Compact'; do
  has $file "BY_MODEL[^{]*[{]([^}]*,)?\"?${entry}[,}]" "the table has no entry like $entry"
done
