name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # A pull request is checked out as a merge, whose first parent is its base.
          fetch-depth: 2
          persist-credentials: false
      - name: Test and lint
        run: .ci/run
      - name: Summarise the snapshot changes
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        run: make --silent snapshot-summary BASE="$(git rev-parse HEAD^1)" >>"$GITHUB_STEP_SUMMARY"
