# For .github/workflows/ in the repository that holds gapwatch.yaml, which must have `state: gs://...`.
# Repository variables: GAPWATCH_REPOSITORY (its https:// URL), GAPWATCH_COMMIT (a full hash),
# WORKLOAD_IDENTITY_PROVIDER and SERVICE_ACCOUNT. REALTIME and FILL may each name a property.
name: gapwatch
on:
  schedule:
    - cron: "*/5 * * * *"
    - cron: "2/15 * * * *"
    - cron: "7 * * * *"
  workflow_dispatch:
permissions:
  contents: read
  id-token: write
jobs:
  run:
    if: >-
      (github.event.schedule != '2/15 * * * *' || vars.REALTIME != '')
      && (github.event.schedule != '7 * * * *' || vars.FILL != '')
    runs-on: ubuntu-latest
    timeout-minutes: 20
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
      - name: Run what is due
        run: |
          case "$SCHEDULE" in
            "2/15 * * * *") gapwatch realtime "$REALTIME" --write ;;
            "7 * * * *") gapwatch fill run "$FILL" ;;
            *) gapwatch check ;;
          esac
        env:
          SCHEDULE: ${{ github.event.schedule }}
          REALTIME: ${{ vars.REALTIME }}
          FILL: ${{ vars.FILL }}
          # One line for each variable in the config.
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
          SHOPIFY_TOKEN: ${{ secrets.SHOPIFY_TOKEN }}
          GA4_API_SECRET: ${{ secrets.GA4_API_SECRET }}
