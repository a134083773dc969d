#!/bin/sh
echo 'Run `sh tickets/T-5155/sync.sh`.'
