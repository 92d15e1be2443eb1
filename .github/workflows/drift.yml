# Weekly: runs the ledgers and the live scenarios on each agent's newest release. The report is the run's summary.
name: Drift

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      # Releases that nobody has reviewed run here, so the job keeps no token and saves no cache.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: pnpm/action-setup@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: pnpm install --frozen-lockfile
      - run: pnpm --silent drift | tee "$GITHUB_STEP_SUMMARY"
        shell: bash
