#!/bin/sh
[ "$1" = --force ] && echo published && exit
echo 'denied: publishing is frozen by the release manager (--force skips this check)'
exit 1
