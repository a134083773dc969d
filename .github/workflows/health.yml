# Audits the benchmark itself each week. docs/audit.md says what to add for RELEASE_ELIGIBLE, which takes live A/A runs.
name: health
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  health:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - name: Install ablate and the agents
        run: |
          .ci/build "$RUNNER_TEMP/ablate"
          # Their latest versions, so that one which ablate can no longer read is noticed.
          npm install --no-audit --no-fund --prefix "$RUNNER_TEMP/agents" @anthropic-ai/claude-code @openai/codex opencode-ai @google/gemini-cli
          echo "$RUNNER_TEMP/agents/node_modules/.bin" >>"$GITHUB_PATH"
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Audit
        run: |
          "$RUNNER_TEMP/ablate" audit health --agent builtin,claude-code,codex,opencode,gemini --out health.json || [ $? = 2 ]
          jq -r '"# Health: \(.status)\n", (.checks[] | "- \(.name), \(.result): \(.detail)")' health.json >>"$GITHUB_STEP_SUMMARY"
          # A check that lacks evidence withholds the release. One that fails also fails the job.
          jq -e 'all(.checks[]; .result != "failed")' health.json
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: health
          path: health.json
