# Tests that need vLLM, Slurm or a prepared environment skip here, and name what they lack.
name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      matrix:
        python: ["3.11", "3.14"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: requirements.lock
      - name: Install the programs that the tests drive
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap fonts-noto-cjk junit4 junit5 mariadb-server-core
          # Ubuntu keeps user namespaces, and so bubblewrap, from programs without a profile.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make .venv/installed PYTHON=python
      - name: Download the tests' public data
        run: .venv/bin/python -m tests.support.data.public_data
      - run: make test PYTHON=python
