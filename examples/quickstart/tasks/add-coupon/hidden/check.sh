test "$(sh bin/total 1000 SPRING)" = 1340 && test "$(sh bin/total 1000 WELCOME)" = 1580
