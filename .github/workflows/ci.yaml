name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The runner's own version, for which its libvirt bindings are built.
          python-version: "3.12"
      - name: Lint, test, and test on real kubelets, which need root
        run: |
          sudo apt-get update
          sudo apt-get install --yes debian-archive-keyring
          sudo env "PATH=$PATH" .ci/run

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: helm/kind-action@v1
        with:
          install_only: true
      - name: Allow for the file watches of five nodes
        run: sudo sysctl fs.inotify.max_user_instances=512 fs.inotify.max_user_watches=524288
      - run: make kind
      - if: failure()
        run: kubectl logs --namespace ballast-system --selector app.kubernetes.io/name=ballast --prefix --tail 200
