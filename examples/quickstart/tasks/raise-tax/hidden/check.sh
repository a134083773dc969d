test "$(sh bin/total 1000)" = 1750
