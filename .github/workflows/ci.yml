name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      # Some agents and peers need a newer Node, which the live tests take from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      # An agent that is not at its pinned version is installed again, so an older cache is safe.
      - uses: actions/cache@v4
        with:
          path: |
            .agents
            ~/.npm
            ~/.local/share/pnpm/store
          key: installs-${{ hashFiles('pnpm-lock.yaml', 'packages/testkit/src/agents/pinned.ts', 'e2e/ledger/published.ts') }}
          restore-keys: installs-
      - run: .ci/run
