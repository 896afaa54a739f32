# Has BigQuery validate and price every query on each pull request, which is free. Variables: as in monitor.yml.
name: gapwatch sql dry-run
on:
  pull_request:
permissions:
  contents: read
  id-token: write
jobs:
  dry-run:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install one commit of gapwatch, with the library versions that it was tested with
        working-directory: ${{ runner.temp }}
        run: |
          git init -q gapwatch && cd gapwatch
          git fetch -q --depth 1 "${SOURCE:?}" "${COMMIT:?}" && git checkout -q FETCH_HEAD
          pip install -c constraints.txt .
        env:
          SOURCE: ${{ vars.GAPWATCH_REPOSITORY }}
          COMMIT: ${{ vars.GAPWATCH_COMMIT }}
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}
      - run: gapwatch sql dry-run
