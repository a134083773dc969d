# .github/workflows/ablate.yml
name: ablate
on: pull_request
permissions:
  contents: read
concurrency:
  group: ablate-${{ github.ref }}
  cancel-in-progress: true
jobs:
  ablate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: ablate/ablate@main
        with:
          agent-packages: "@anthropic-ai/claude-code@2.1.358"
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
