name: Configuration

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: self-hosted
    # A tree runs code on the runner, so a fork's must not come here.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    steps:
      - uses: actions/checkout@v4
      - run: brine check

  dry-run:
    if: github.event_name == 'pull_request'
    needs: check
    runs-on: self-hosted
    environment: dry-run
    steps:
      - uses: actions/checkout@v4
      - run: brine --ssh-option UserKnownHostsFile=known_hosts --out markdown '*' state.apply test=True >>"$GITHUB_STEP_SUMMARY"
        env:
          BRINE_SSH_KEY: ${{ secrets.BRINE_SSH_KEY }}

  apply:
    if: github.event_name == 'push'
    needs: check
    runs-on: self-hosted
    environment: production
    concurrency: production
    steps:
      - uses: actions/checkout@v4
      - run: brine --ssh-option UserKnownHostsFile=known_hosts --out markdown --report report.json '*' state.apply >>"$GITHUB_STEP_SUMMARY"
        env:
          BRINE_SSH_KEY: ${{ secrets.BRINE_SSH_KEY }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.json
