name: CI

on:
  push:
    branches-ignore:
      - nightcrew/**
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0

      - name: Install micromamba and Python
        run: |
          tools=$(mktemp -d)
          curl -fsSL --create-dirs -o "$tools/bin/micromamba" \
            https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64
          chmod +x "$tools/bin/micromamba"
          "$tools/bin/micromamba" create --yes --quiet --prefix "$tools/python" --channel conda-forge python=3.11 nodejs
          printf '%s\n' "$tools/bin" "$tools/python/bin" >> "$GITHUB_PATH"

      - run: .ci/run
