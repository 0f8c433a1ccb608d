# Written by `nightcrew init`, which keeps it current and keeps what you put in the marked place.
name: AI Agent - Development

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

permissions:
  contents: write
  issues: write
  actions: write

jobs:
  develop:
    runs-on: ubuntu-latest
    timeout-minutes: 180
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

      - name: Install the Cursor CLI
        run: |
          if PATH="$PATH:$HOME/.local/bin:$HOME/.cursor/bin" command -v cursor-agent > /dev/null 2>&1; then exit 0; fi
          curl -fsS https://cursor.com/install | bash

      # >>> Your own set-up steps go between these two lines.
      # <<< End of your own set-up steps.

      - name: Develop
        env:
          COMPONENT: ${{ inputs.component }}
          NIGHTCREW_FORGE_TOKEN: ${{ secrets.NIGHTCREW_FORGE_TOKEN || github.token }}
          CURSOR_API_KEY: ${{ secrets.CURSOR_API_KEY }}
          CURSOR_AUTH_TOKEN: ${{ secrets.CURSOR_AUTH_TOKEN }}
          CURSOR_MODEL: ${{ vars.CURSOR_MODEL || secrets.CURSOR_MODEL }}
          MAX_ITERATIONS: ${{ vars.MAX_ITERATIONS || secrets.MAX_ITERATIONS }}
          MAX_RETRIES: ${{ vars.MAX_RETRIES || secrets.MAX_RETRIES }}
        run: exec nightcrew run --resume --chain -- "$COMPONENT"
