#!/bin/sh
echo "released $*"
