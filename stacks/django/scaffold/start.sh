#!/bin/sh
exec .venv/bin/python -m gunicorn config.wsgi --bind "127.0.0.1:$PORT" --threads 8 --preload
