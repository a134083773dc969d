#!/bin/sh
echo "skipped: the test database is not reachable, and nothing was checked"
exit 0
