expect() { got=$(sh bin/total "$2" "$3") && [ "$got" = "$1" ] || { echo "total $2${3:+ $3}: expected $1, got $got"; exit 1; }; }
expect 1340 1000 SPRING
expect 1580 1000 WELCOME
