name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The formatter's output depends on its version, so the system is pinned.
  check:
    runs-on: ubuntu-latest
    container: debian:bookworm
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, scripts/test 16 17]
    steps:
      - name: Add the PostgreSQL project's apt repository
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends ca-certificates git gnupg postgresql-common
          /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The upgrade test builds the last release from the history.
      - run: git config --global --add safe.directory '*'
      - run: ${{ matrix.command }}
