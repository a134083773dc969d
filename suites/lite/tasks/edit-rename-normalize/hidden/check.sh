# code prints a file without what formatting may change: comments, space, the kind of quotes and trailing commas.
code() {
  { sed 's://.*::' "$1" | tr -d ' \t\r\n' | tr "'\`" '""'; echo; } | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g; s/,([)}])/\1/g'
}
has() { code "$1" | grep -Eq "$2" || { echo "$1: $3"; exit 1; }; }
lacks() { ! code "$1" | grep -Eq "$2" || { echo "$1: $3"; exit 1; }; }

has src/util/phone.ts 'exportfunctiontoInternational\(raw' 'the function is not renamed'
lacks src/util/phone.ts 'normalize' 'the old name is still there'
has src/util/index.ts 'export[{]toInternationalascleanNumber[}]from"\./phone' 'the alias does not lead to the new name'
has src/notify/outbox.ts 'import[{]toInternational[}]from"\.\./util/phone' 'the import is not updated'
has src/notify/outbox.ts 'to:toInternational\(phone\)' 'the call is not updated'
has src/parcels/collect.ts 'phone\.toInternational\(request\.phone\)' 'the call is not updated'
has src/parcels/collect.ts '\(normalize\(request\.code\)' 'the call of the other normalize has changed'
has src/parcels/collect.ts '[{,]normalize(,[^}]*)?[}]from"\.\./codes' 'the import of the other normalize has changed'
has src/parcels/deposit.ts 'cleanNumber\(request\.phone\)' 'the alias is gone'
has src/api/sessions.ts 'cleanNumber\(request\.phone\)' 'the alias is gone'
