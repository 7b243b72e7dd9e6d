# Installs brine from source as a user of macOS or Windows would, and runs the demo.
name: Controllers

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  demo:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
      - name: Without a target for Linux, the build stops and names the command
        run: |
          if cargo install --locked --debug --path . 2>refusal; then exit 1; fi
          grep --only-matching 'rustup target add .*' refusal | head -n 1 >remedy
          bash remedy
      - run: |
          cargo install --locked --debug --path .
          brine --version | grep x86_64-unknown-linux-musl
          brine demo
