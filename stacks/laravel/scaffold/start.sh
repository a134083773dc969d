#!/bin/sh
PHP_CLI_SERVER_WORKERS=8 DB_URL=$DATABASE_URL exec php artisan serve --host 127.0.0.1 --port "$PORT" --no-reload
