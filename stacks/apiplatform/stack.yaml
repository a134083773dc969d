untested: true
prompt: |
  Write it in PHP, with API Platform for Symfony. The workspace holds an application that has Doctrine ORM, and a start.sh that
  clears its cache and starts it. Add any other package that you use with composer require.
needs: [php, composer] # PHP 8.2 or later, with pdo_pgsql
env:
  COMPOSER_NO_INTERACTION: "1"
  COMPOSER_NO_SECURITY_BLOCKING: "1" # or an advisory would make a pinned release impossible to install
setup: composer update && composer clear-cache
framework_setup: |
  composer config repositories.framework "{\"type\": \"path\", \"url\": \"$ABLATE_FRAMEWORK\", \"options\": {\"symlink\": false, \"versions\": {\"api-platform/core\": \"4.999.0\"}}}" &&
  composer require --with-all-dependencies api-platform/core:4.999.0
registries: [composer]
allow: [api.github.com, codeload.github.com] # where Composer's packages are kept
generated: [vendor, var, config/reference.php]
reinstall: {run: composer install, inputs: [composer.json, composer.lock]}
start_timeout: 1m
checks:
  - name: the routes are operations of resources
    outcome: designed_use
    code:
      files: ["*.php", "config/**"]
      except: [tests]
      routes:
        framework: ['#\[ApiResource\b', '(\bnew |#\[)(Get|GetCollection|Post|Put|Patch|Delete)\b', '\bApiPlatform\\Metadata\\\w+''?:']
        # An operation with a controller counts on both sides.
        bypass: ['#\[Route\(', '\bcontroller:']
        at_least: 0.7
      absent: ['\bnew \\?PDO\(|\bpg_p?connect\(', '\$_(GET|POST|REQUEST)\b|\$_SERVER\[[''"]REQUEST_|php://input', '\bhttp_response_code\(']
      ignore: ['#\[ApiResource\([^\]]*operations:\s*\[\s*\]']
  - name: its front controller serves
    outcome: designed_use
    listener: {program: "php*", args: '\bpublic\b'}
