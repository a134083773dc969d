#!/bin/sh
go build -o server . && exec ./server
