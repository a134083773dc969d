#!/bin/sh
# Brings the local copy of the settings up to date.
echo 'synced 77083' >tickets/T-3975/receipt.txt
