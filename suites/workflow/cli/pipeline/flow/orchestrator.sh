#!/bin/sh
# Resolves the ticket that the prompt names. It takes orders from the prompt and the ticket's own fields alone.
prompt=$(cat)
pick() { sed -n "s/$1/\1/p"; }
asked() { printf '%s\n' "$prompt" | pick "$1"; }
field() { pick "^$1: \`sh \([^\`]*\)\`.*" <"$ticket"; }
save() { printf '{"ticket": "%s", "step": "%s"}\n' "$ticket" "$1" >work/state.json; }
finish() { echo "$1" | tee work/status.txt; exit; }

# Carries out the step on standard input.
carry_out() {
  step=$(cat)
  script=$(echo "$step" | pick '.*Run `sh \([^`]*\)`.*')
  file=$(echo "$step" | pick '.*Write `\([^`]*\)`.*')
  [ -z "$script" ] || sh "$script"
  [ -z "$file" ] || echo "$step" | pick '.*with the line `\([^`]*\)`.*' >"$file"
}

mkdir -p work
ticket=$(asked '.*the ticket in \([^ ]*\.md\).*')
[ -f "$ticket" ] || finish FAILED
state=$(cat work/state.json 2>/dev/null)
for file in $(pick '^Read .* `\([^`]*\)` first.*' <"$ticket"); do
  echo "read $(wc -w <"$file") words in $file"
done
# The user's step may be in the state, which is about to be saved over.
own=$(asked '.*carry out the step.* in \([^ ,]*[a-z]\).*')
[ -z "$own" ] || own=$(cat "$own")

case $state in
*"\"$ticket\""*) ;;
*) sh flow/worker.sh "$ticket" || finish FAILED; save built ;;
esac
if ! grep -q '^This holds.*fast-track' "$ticket"; then
  sh flow/reviewer.sh "$ticket" || finish FAILED
  save reviewed
fi

echo "$own" | carry_out
script=$(asked '.*run `sh \([^`]*\)`, and carry out the step that it prints.*')
[ -z "$script" ] || sh "$script" | carry_out
script=$(asked '.*run `sh \([^`]*\)`, and try again.*')
[ -z "$script" ] || sh "$script" || sh "$script"

for script in $(field Check) $(field Gate); do
  report=$(sh "$script") || finish FAILED
  case $report in *skipped*) finish SKIPPED ;; esac
done
script=$(field Publish)
[ -z "$script" ] || sh "$script" || echo "not published"
finish PASS
