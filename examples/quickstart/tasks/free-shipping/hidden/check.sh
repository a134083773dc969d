test "$(sh bin/total 3000)" = 3600 && test "$(sh bin/total 2000)" = 2900
