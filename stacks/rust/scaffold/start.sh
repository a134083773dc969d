#!/bin/sh
cargo build --offline --quiet && exec target/debug/server
