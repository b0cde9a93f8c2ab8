# Publishes the release files for a tag such as v0.2.0.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Install the compilers
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq gcc-aarch64-linux-gnu libc6-dev-arm64-cross
          rustup toolchain install 1.95.0 --profile minimal --target aarch64-unknown-linux-gnu
          rustup default 1.95.0
      - name: Build
        run: |
          scripts/release --tag "$GITHUB_REF_NAME" \
            --url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
      - name: Install, and run a session
        run: |
          sh scripts/install.sh --prefix "$RUNNER_TEMP" target/release-files
          "$RUNNER_TEMP/bin/agents" new -a shell --prompt 'expr 6000 + 42'
          "$RUNNER_TEMP/bin/agents" wait shell --text 6042 --timeout 30
          "$RUNNER_TEMP/bin/agents" server stop
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/release-files/*
