name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"
  PLUGIN_DOWNLOAD_URL: ${{ vars.PLUGIN_DOWNLOAD_URL || format('github://api.github.com/{0}', github.repository) }}

jobs:
  build:
    strategy:
      matrix:
        # A Linux build needs the C library of its runner or a later one, hence the older image.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4.2.2
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release
      - name: Check that the program runs, and has the tag's version
        run: test "$(target/release/pulumi-resource-mig --version)" = "pulumi-resource-mig ${GITHUB_REF_NAME#v}"
      - run: tools/dist.sh target/release dist
      - uses: actions/upload-artifact@v4.6.2
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4.3.0
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.sha256
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
