name: Apply

on:
  push:
    branches: [main]

permissions:
  contents: read

concurrency: production

defaults:
  run:
    shell: bash

jobs:
  apply:
    runs-on: self-hosted
    environment: production
    strategy:
      # One failed host must not cancel the other shards in the middle of a change.
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: brine --ssh-option UserKnownHostsFile=known_hosts --shard "$SHARD/$SHARDS" --report "shard-$SHARD.json" '*' state.apply
        env:
          BRINE_SSH_KEY: ${{ secrets.BRINE_SSH_KEY }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json
          overwrite: true

  merge:
    if: always()
    needs: apply
    runs-on: self-hosted
    steps:
      # Also clears away the reports of earlier runs.
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
      - run: brine run report.merge shard-*.json --out markdown --report report.json >>"$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.json
          overwrite: true
