#!/bin/sh
npm run --silent build && exec node dist/main.js
