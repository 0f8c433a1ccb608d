# Written by `nightcrew init`, which keeps it current and keeps what you put in the marked place.
name: AI Agent - Test & Deploy

on:
  workflow_dispatch:
    inputs:
      component:
        description: The component to work on
        type: choice
        default: all
        options:
          - all
          - nightcrew
  push:
    branches-ignore:
      - nightcrew/**
      - nightcrew-work*/**

permissions:
  contents: write
  issues: write
  statuses: write

# Without this, Forgejo lets a newer push cancel a run in the middle of its deploy.
concurrency:
  group: agent-test-deploy-${{ github.ref }}
  cancel-in-progress: false

jobs:
  test-and-deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 360
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install Python and nightcrew
        run: |
          TOOLS=$(mktemp -d "${RUNNER_TEMP:-/tmp}/nightcrew.XXXXXX")
          mkdir "$TOOLS/bin"
          echo "TOOLS=$TOOLS" >> "$GITHUB_ENV"
          echo "$TOOLS/bin" >> "$GITHUB_PATH"
          # In a container the checkout may belong to another user.
          git rev-parse --git-dir > /dev/null || git config --global --add safe.directory "$PWD"
          python=$(command -v python3 || true)
          if ! "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null; then
            command -v uv || curl -fsSL https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$TOOLS/bin" sh
            export PATH="$TOOLS/bin:$PATH"
            uv python install --no-config 3.12
            python=$(uv python find --no-config --no-project 3.12)
            dirname "$python" >> "$GITHUB_PATH"
          fi
          # A copy, since the checkout moves forward as tasks land.
          cp -R tools/agent "$TOOLS/agent"
          if ! "$python" "$TOOLS/agent/nightcrew" run --help > /dev/null 2>&1; then
            "$python" -m venv "$TOOLS/env"
            python="$TOOLS/env/bin/python"
            "$python" -m pip install --quiet --disable-pip-version-check -r "$TOOLS/agent/requirements.txt"
          fi
          printf '#!/bin/sh\nexec "%s" "%s" "$@"\n' "$python" "$TOOLS/agent/nightcrew" > "$TOOLS/bin/nightcrew"
          chmod +x "$TOOLS/bin/nightcrew"

      # >>> Your own set-up steps go between these two lines.
      # <<< End of your own set-up steps.

      - name: Test and deploy
        env:
          COMPONENT: ${{ inputs.component }}
          NIGHTCREW_FORGE_TOKEN: ${{ secrets.NIGHTCREW_FORGE_TOKEN || github.token }}
        run: exec nightcrew test --deploy -- "$COMPONENT"
