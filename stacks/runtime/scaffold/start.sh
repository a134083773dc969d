#!/bin/sh
exec ./caddy run
