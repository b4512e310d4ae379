name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Everything that must pass, and the packages
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: python:3.11-bookworm
      # systemd-nspawn boots a root inside this container.
      options: --privileged --init
    steps:
      # The upgrade tests run an earlier release, which they take from the history.
      - uses: actions/checkout@v4
        with: {persist-credentials: false, fetch-depth: 0}
      # The checkout belongs to the runner's account, and the container runs as root.
      - run: git config --global --add safe.directory "$PWD"
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - uses: mamba-org/setup-micromamba@v2
        with: {micromamba-binary-path: /usr/local/bin/micromamba, init-shell: none}
      - run: .ci/run
      - uses: actions/upload-artifact@v4
        with: {name: packages, path: dist, if-no-files-found: error}

  tests:
    name: Tests on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-15, tests: --ignore tests/installers --ignore tests/clients}
          # The other tests need POSIX accounts, links or signals.
          - os: windows-2025
            tests: >-
              tests/signing tests/inventory tests/audit tests/agent/launch tests/agent/host/test_settings.py
              tests/agent/fingerprint/test_tool_caches.py tests/agent/discover/test_windows_paths.py
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      # Tests compare checksums of files in the repository.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - run: python -m pip install --require-hashes -r locks/dev.txt
      - run: python -m pip install --no-deps --no-build-isolation -e .
      - run: python -m pytest -n auto --dist loadfile ${{ matrix.tests }}

  managers:
    name: One digest from every package manager on ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: actions/setup-node@v4
        with: {node-version: 22, check-latest: true}
      - run: python -m pip install --require-hashes -r locks/dev.txt
      - run: python -m pip install --no-deps --no-build-isolation -e .
      - run: python .ci/managers.py fetch .programs/managers
      - run: python .ci/managers.py warm .programs/managers .programs/warm-homes by
      - run: python -m pytest --no-skips tests/agent/fingerprint/test_real_packages.py -k every_manager

  install:
    name: Install on ${{ matrix.os }}
    needs: linux
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-python@v5
        with: {python-version: "3.13"}
      - uses: actions/download-artifact@v4
        with: {name: packages, path: dist}
      - name: Install a collector
        # The newest cryptography has no wheel for Intel Macs.
        run: python -m pip install --prefer-binary .
      - name: Install the package, report, reinstall and purge
        run: python .github/pilot.py
