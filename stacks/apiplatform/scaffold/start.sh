#!/bin/sh
rm -rf var/cache && php bin/console cache:warmup &&
	PHP_CLI_SERVER_WORKERS=8 exec php -S "127.0.0.1:$PORT" -t public public/index.php
