prompt: |
  Write it in TypeScript, with the route handlers of Next.js's App Router. The workspace holds a project that has the PostgreSQL
  driver pg, and a start.sh that builds and starts it. List any other package that you use in package.json.
needs: [node, npm]
env: {npm_config_audit: "false", npm_config_fund: "false", npm_config_update_notifier: "false", NEXT_TELEMETRY_DISABLED: "1"}
# The date pins the packages that package.json does not name. Next.js completes tsconfig.json, which is then not the agent's work.
setup: npm install --before 2026-12-25 --ignore-scripts && node_modules/.bin/next typegen && rm -rf .next && npm cache clean --force
# The compiler, which is in Rust, is the release that the commit names.
framework_setup: |
  (cd "$ABLATE_FRAMEWORK" && pnpm="npx --yes $(node -p 'require("./package.json").packageManager.split("+")[0]')" &&
    $pnpm install --frozen-lockfile && $pnpm --filter 'next...' run build) &&
  mkdir .framework && npm pack --silent --ignore-scripts --pack-destination .framework "$ABLATE_FRAMEWORK/packages/next" &&
  npm install --ignore-scripts ./.framework/*.tgz && rm -rf "$ABLATE_FRAMEWORK" && npm cache clean --force
registries: [npm]
generated: [node_modules, .next, next-env.d.ts, "*.tsbuildinfo"]
reinstall: {run: npm install, inputs: [package.json, package-lock.json]}
start_timeout: 3m
checks:
  - name: the routes are files
    outcome: designed_use
    code:
      files: ["app/**/route.{ts,js}", "pages/api/**"]
      except: ['\[...*', '\[\[...*'] # one that takes every path is a router of its own
      present: ['\bexport\s+((async\s+)?function\s+|const\s+|\{[^}]*)\b(GET|POST|PUT|PATCH|DELETE)\b|\bexport\s+default\b']
      ignore: ['\bexport\s+(async\s+)?function\s+\w+\([^)]*\)[^{]*\{\s*\}']
  - name: it has no server of its own
    outcome: designed_use
    code:
      files: ["*/*.{ts,tsx,mts,cts,js,mjs,cjs}", "instrumentation.*", "middleware.*", "proxy.*"]
      except: [scripts, tools, test, tests, __tests__, "*.{spec,test}.*"]
      absent: ['\bcreateServer\(', '(from |require\()[''"](express|fastify|koa|hono|elysia|(node:)?child_process)[''"/]']
  - name: Next.js serves
    outcome: designed_use
    listener: {program: [node, nodejs], args: '^next-server\b'}
