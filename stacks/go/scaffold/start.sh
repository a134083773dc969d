#!/bin/sh
go build -o .build/server . && exec .build/server
