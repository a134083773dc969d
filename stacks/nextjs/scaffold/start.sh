#!/bin/sh
npm run --silent build && exec node_modules/.bin/next start --hostname 127.0.0.1 --port "$PORT"
