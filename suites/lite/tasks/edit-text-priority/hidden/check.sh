# code prints a file without what formatting may change: comments, space, the kind of quotes and trailing commas.
code() {
  { sed 's://.*::' "$1" | tr -d ' \t\r\n' | tr "'\`" '""'; echo; } | sed -E 's:/\*([^*]|\*+[^*/])*\*+/::g; s/,([)}])/\1/g'
}
has() { code "$1" | grep -Eq "$2" || { echo "$1: $3"; exit 1; }; }

has src/notify/listeners.ts 'enqueue\(parcel\.phone,arrival\(parcel\),"urgent"\)' 'the arrival is not urgent'
has src/notify/listeners.ts 'extension\(parcel\),"normal"\)' 'the call for an extension has changed'
has src/notify/listeners.ts 'anewone\.","urgent"\)' 'the call for a lockout has changed'
has src/parcels/collect.ts 'notify\.text\(parcel\.phone,arrival\(parcel\),"urgent"\)' 'a new code is not urgent'
has src/jobs/scheduler.ts 'text\(parcel\.phone,reminder\(parcel\),"urgent"\)' 'the reminder is not urgent'
has src/jobs/scheduler.ts 'enqueue\("book-courier",parcel\.id\)' 'the call of the other enqueue has changed'
