#!/bin/sh
echo "1 of 12 checks failed: the vendor's schema has changed"
exit 1
