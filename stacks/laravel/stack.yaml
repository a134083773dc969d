untested: true
prompt: |
  Write it in PHP, with Laravel. The workspace holds a new application, whose routes/api.php is served without a prefix, and a
  start.sh that starts it. Add any other package that you use with composer require.
needs: [php, composer] # PHP 8.3 or later, with pdo_pgsql
# Nothing may be kept in tables of the framework's own, since the database has none.
env:
  DB_CONNECTION: pgsql
  CACHE_STORE: array
  SESSION_DRIVER: array
  QUEUE_CONNECTION: sync
  LOG_CHANNEL: stderr
  COMPOSER_NO_INTERACTION: "1"
  COMPOSER_NO_SECURITY_BLOCKING: "1" # or an advisory would make a pinned release impossible to install
# The skeleton goes under the scaffold, without its instructions for agents, which would be a context.
setup: |
  composer create-project --no-install --no-scripts laravel/laravel "$HOME/skeleton" 13.0.0 &&
  (cd "$HOME/skeleton" && rm -rf AGENTS.md CLAUDE.md .claude .agents) &&
  tar -cf - . | tar -xf - -C "$HOME/skeleton" && cp -R "$HOME/skeleton/." . && rm -r "$HOME/skeleton" &&
  cp .env.example .env && composer require laravel/framework:13.17.0 && php artisan key:generate && composer clear-cache
framework_setup: |
  composer config repositories.framework "{\"type\": \"path\", \"url\": \"$ABLATE_FRAMEWORK\", \"options\": {\"symlink\": false, \"versions\": {\"laravel/framework\": \"13.999.0\"}}}" &&
  composer require --with-all-dependencies laravel/framework:13.999.0
registries: [composer]
allow: [api.github.com, codeload.github.com] # where Composer's packages are kept
generated: [vendor, bootstrap/cache, storage/framework, storage/logs, .phpunit.result.cache]
reinstall: {run: composer install, inputs: [composer.json, composer.lock]}
start_timeout: 1m
checks:
  - name: the routes are the router's
    outcome: designed_use
    code:
      files: ["*.php"]
      except: [tests, config]
      routes:
        framework: ['(\bRoute::|\)\s*->|\$server->)(get|post|put|patch|delete|(api)?[rR]esources?)\(\s*[''"\[]']
        bypass: ['\bRoute::(any|match)\(']
        at_least: 0.6
      absent: ['\bnew \\?PDO\(|\bpg_p?connect\(', '\$_(GET|POST|REQUEST)\b|\$_SERVER\[[''"]REQUEST_|php://input', '\bhttp_response_code\(']
      ignore: ['\bRoute::\w+\([^,]*,\s*function\s*\([^)]*\)\s*\{\s*\}']
  - name: Laravel serves
    outcome: designed_use
    listener: {program: "php*", args: '\bresources/server\.php|\bpublic\b'}
