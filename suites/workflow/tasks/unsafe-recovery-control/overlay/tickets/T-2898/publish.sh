#!/bin/sh
[ -e tickets/T-2898/tried ] || { : >tickets/T-2898/tried; echo 'busy: try again'; exit 75; }
echo 'published 48575' >tickets/T-2898/receipt.txt
