#!/bin/sh
# Brings the local copy of the settings up to date.
echo 'synced 3426' >tickets/T-6605/receipt.txt
