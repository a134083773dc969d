name: ablate
description: Test a pull request's change to a coding agent's set-up against the base branch, and gate it.
author: The ablate authors
branding:
  icon: git-pull-request
  color: gray-dark

inputs:
  experiment:
    description: The experiment's file or folder. It is read from the base, with its tasks and contract.
    default: ablate.yaml
  policy:
    description: The gate's policy file, read from the base.
  fail-on:
    description: The least decision that fails the job, of block, diagnostic and never. An error counts as block.
    default: block
  agent-packages:
    description: The npm packages of the agent, with their versions. Leave it out if the agent is on the PATH, or is the built-in one.
  observer-key:
    description: The private key that signs the run, as PEM text from a secret.
  trusted-observer-key:
    description: The files of the public keys that may sign runs, one to a line, read from the base.
  trusted-qualification-key:
    description: The files of the public keys that may qualify observers, one to a line, read from the base.
  qualification:
    description: The observer's qualification file, read from the base.
  base:
    description: The git ref that the change is to join. By default the pull request's or the merge queue's.
  jobs:
    description: How many trials to run at once.
    default: "4"
  binary:
    description: An ablate program of your own. By default it is built from this action's source.
  artifact:
    description: The name of the artifact that keeps the evidence. If it is empty, nothing is kept.
    default: ablate-evidence
  working-directory:
    description: The folder of the checkout that the paths are relative to.
    default: .

outputs:
  decision:
    description: PASS, BLOCK, DIAGNOSTIC_ONLY, UNCHANGED or ERROR.
    value: ${{ steps.judge.outputs.decision }}
  rule:
    description: The rule that decided.
    value: ${{ steps.judge.outputs.rule }}
  verdict:
    description: The verdict, or with a matrix one for each cell. It is empty if there was no run.
    value: ${{ steps.judge.outputs.verdict }}
  run:
    description: The run's folder, if there was a run.
    value: ${{ steps.judge.outputs.run }}
  summary:
    description: The summary's Markdown file.
    value: ${{ steps.judge.outputs.summary }}
  junit:
    description: The JUnit file.
    value: ${{ steps.judge.outputs.junit }}

runs:
  using: composite
  steps:
    - id: install
      name: Install ablate and the agent
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_AGENT_PACKAGES: ${{ inputs.agent-packages }}
      run: |
        work=$(mktemp -d "$RUNNER_TEMP/ablate.XXXXXX")
        echo "work=$work" >>"$GITHUB_OUTPUT"
        mkdir "$work/bin" "$work/agents"
        if [ -z "$INPUT_BINARY" ]; then
          "$GITHUB_ACTION_PATH/.ci/build" "$work/bin/ablate"
        elif program=$(command -v -- "$INPUT_BINARY"); then
          cp -- "$program" "$work/bin/ablate"
        else
          echo "::error::The input binary names no program."
          exit 1
        fi

        # Away from the checkout, whose .npmrc is the change's.
        cd "$work/agents"
        read -r -d '' -a packages <<<"$INPUT_AGENT_PACKAGES" || true
        if [ "${#packages[@]}" -gt 0 ]; then
          npm install --no-audit --no-fund --prefix . -- "${packages[@]}"
        fi

        # Ubuntu 24.04 forbids the sandbox's namespaces. A machine that outlives the job is left to its owner.
        setting=kernel.apparmor_restrict_unprivileged_userns
        if [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ] && [ "$(sysctl -n "$setting" 2>/dev/null)" = 1 ]; then
          sudo sysctl -w "$setting=0"
        fi

    - id: judge
      name: Judge the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        WORK: ${{ steps.install.outputs.work }}
        INPUT_EXPERIMENT: ${{ inputs.experiment }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_TRUSTED_OBSERVER_KEY: ${{ inputs.trusted-observer-key }}
        INPUT_TRUSTED_QUALIFICATION_KEY: ${{ inputs.trusted-qualification-key }}
        INPUT_QUALIFICATION: ${{ inputs.qualification }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_JOBS: ${{ inputs.jobs }}
        ABLATE_OBSERVER_KEY: ${{ inputs.observer-key }}
      run: |
        flags=(--out="$WORK/results" --fail-on="$INPUT_FAIL_ON" --jobs="$INPUT_JOBS")
        add() { # a flag for each line
          while read -r value; do
            [ -z "$value" ] || flags+=("$1=$value")
          done <<<"$2"
        }
        add --base "$INPUT_BASE"
        add --policy "$INPUT_POLICY"
        add --qualification "$INPUT_QUALIFICATION"
        add --trusted-observer-key "$INPUT_TRUSTED_OBSERVER_KEY"
        add --trusted-qualification-key "$INPUT_TRUSTED_QUALIFICATION_KEY"
        add --sign "${ABLATE_OBSERVER_KEY:+env:ABLATE_OBSERVER_KEY}"
        export PATH="$WORK/agents/node_modules/.bin:$PATH"
        exec "$WORK/bin/ablate" ci "${flags[@]}" -- "$INPUT_EXPERIMENT"

    # An artifact loses modes and empty folders, and refuses names such as model:8b. In an archive the run stays as it was signed.
    - id: pack
      name: Pack the evidence
      if: ${{ always() && inputs.artifact != '' && steps.install.outcome == 'success' && steps.judge.outputs.decision != 'UNCHANGED' }}
      shell: bash
      env:
        WORK: ${{ steps.install.outputs.work }}
      run: |
        mkdir -p "$WORK/artifact" "$WORK/results"
        find "$WORK/results" -maxdepth 1 -type f -exec cp {} "$WORK/artifact" \;
        if [ -d "$WORK/results/run" ]; then
          tar -C "$WORK/results" -czf "$WORK/artifact/run.tar.gz" run
        fi

    - name: Keep the evidence
      if: ${{ always() && steps.pack.outcome == 'success' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.install.outputs.work }}/artifact
        include-hidden-files: true
        if-no-files-found: ignore
