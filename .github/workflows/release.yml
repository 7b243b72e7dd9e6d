# Packs brine for each kind of controller. For a tag, it also drafts a release with the packages.
name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  pack:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal
          rustup default 1.95.0
      - name: Install the linker for the Windows helper
        if: runner.os == 'macOS'
        run: brew install mingw-w64
      - run: scripts/release
      - name: Run what was packed
        run: |
          tar -xzf target/dist/*.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          "$RUNNER_TEMP/brine" --version
          if [[ $GITHUB_REF_TYPE == tag ]]; then
            [[ $("$RUNNER_TEMP/brine" --version | sed -n 1p) == "brine ${GITHUB_REF_NAME#v}" ]]
          fi
          "$RUNNER_TEMP/brine" demo
      - name: Pack the controller for Windows
        if: matrix.runner == 'ubuntu-24.04'
        run: scripts/release --target x86_64-pc-windows-gnu --native "$RUNNER_TEMP/brine"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/brine*

  try-on-windows:
    needs: pack
    runs-on: windows-2022
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: ubuntu-24.04
      - run: |
          tar -xzf brine-*-windows-gnu.tar.gz --strip-components 1
          ./brine.exe demo
          ./brine.exe init site
          ./brine.exe check -c site

  draft:
    if: github.ref_type == 'tag'
    needs: [pack, try-on-windows]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum brine* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --notes '' brine* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
