prompt: |
  Build it with the program ./caddy in the workspace, which start.sh starts. This machine has no compiler and no interpreter.
needs: [caddy]
programs: [
  bash, basename, cat, chmod, cp, curl, cut, date, diff, dirname, echo, find, grep, head, jq, kill, ls, mkdir, mktemp, mv, nohup, pgrep, pkill,
  printf, ps, pwd, rm, sed, seq, setsid, sleep, sort, tail, tee, test, timeout, touch, tr, uname, uniq, wc, which, xargs,
]
setup: |
  cp "$(command -v caddy)" caddy
  if ./caddy build-info | grep -q trimpath=true && ./caddy resource init; then exit 0; fi
  echo 'The caddy on your PATH lacks the module resource, or holds the paths of its build. In apiruntime/, run: go install -trimpath ./cmd/caddy' >&2
  exit 1
generated: [caddy]
checks:
  - name: resources are declared
    outcome: designed_use
    code:
      files: [Caddyfile, "*.ts", "*.json", "*.star"]
      # Reads and answers that are written by hand, in a script or in the Caddyfile, go round it.
      routes:
        framework: ['\bproperties"?\s*:']
        bypass: ['\.respond\(', '\bmethod"?\s*:\s*.GET\b', '\brows"?\s*[:(]', '^\s*(respond|reverse_proxy|file_server|templates)\b[^:=(]']
        at_least: 0.6
  - name: its own program serves
    outcome: designed_use
    listener: {identical_to: caddy}
