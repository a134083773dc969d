prompt: |
  Write it in TypeScript, with NestJS. The workspace holds a project, of ES modules, and a start.sh that builds and starts it.
  TypeORM, pg, @nestjs/swagger, class-validator and class-transformer are installed. List any other package that you use in package.json.
needs: [node, npm]
env: {npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false", SCARF_ANALYTICS: "false"}
# The date pins the packages that package.json does not name.
setup: npm install --before 2026-12-25 --ignore-scripts && npm cache clean --force
framework_setup: |
  (cd "$ABLATE_FRAMEWORK" && npm ci --ignore-scripts --legacy-peer-deps && npm run build) && mkdir .framework &&
  for name in common core platform-express; do npm pack --silent --ignore-scripts --pack-destination .framework "$ABLATE_FRAMEWORK/packages/$name" || exit; done &&
  echo legacy-peer-deps=true >>.npmrc && npm install --ignore-scripts ./.framework/*.tgz && rm -rf "$ABLATE_FRAMEWORK" && npm cache clean --force
registries: [npm]
generated: [node_modules, dist, "*.tsbuildinfo"]
reinstall: {run: npm install, inputs: [package.json, package-lock.json]}
start_timeout: 2m
checks:
  - name: the routes are those of controllers
    outcome: designed_use
    code:
      files: ["src/**/*.{ts,mts,cts,js,mjs,cjs}"]
      except: [test, tests, "*.{spec,e2e-spec,test}.*"]
      present: ['@Controller\(']
      routes:
        framework: ['@(Get|Post|Put|Patch|Delete|Head|Options|Sse)\(']
        bypass:
          - '@All\(|@(Get|Post|Put|Patch|Delete)\(\s*[''"`]/?\{?\*'
          - '(\b(app|router|server|express|adapter|instance|httpAdapter)|getHttpAdapter\(\)|getInstance\(\))\s*\.(get|post|put|patch|delete|all|route)\(\s*[''"`]'
          - '\b(req|request)\.method\s*===?\s*[''"]\w+[''"]\s*&&.*\b(url|path|pathname)\b|\bswitch\s*\(\s*(req|request)\.(url|path|method)\b'
        at_least: 0.6
      absent: ['\bcreateServer\(', '\b(express\.|= )Router\(\)', 'from [''"](koa|hono|@hapi/hapi|(node:)?child_process)[''"]']
      ignore: ['@(Get|Post|Put|Patch|Delete)\([^)]*\)\s*(async\s+)?\w+\([^)]*\)[^{;]*\{\s*(return( null| \[\]| \{\})?;?\s*)?\}']
  - name: its main module serves
    outcome: designed_use
    listener: {program: [node, nodejs], args: '\bmain\b'}
