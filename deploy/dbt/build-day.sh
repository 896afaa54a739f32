#!/bin/sh
# Runs `dbt build` for one day, only if that day is complete.
# Usage: build-day.sh NAME DAY [dbt options]. A model reads the day as var('day').
# It exits with the gate's 1 if the day is damaged, and with its 3 if it is still pending after WAIT_MINUTES.
set -eu
name=$1 day=$2
shift 2
left=${WAIT_MINUTES:-0}

while :; do
  gapwatch gate "$name" --date "$day" && break || code=$?
  [ "$code" -eq 3 ] && [ "$left" -gt 0 ] || exit "$code"
  sleep 900
  left=$((left - 15))
done
exec dbt build --vars "{day: '$day'}" "$@"
