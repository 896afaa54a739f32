#!/usr/bin/env bash
# Runs gapwatch as Cloud Run jobs on a schedule. Run it from the project's root, with gcloud, docker and gapwatch:
#
#   PROJECT=my-project REGION=europe-west1 SLACK_WEBHOOK_URL=https://... deploy/cloud-run.sh gapwatch.yaml
#
# The config must have `state: gs://PROJECT-gapwatch/state`. REALTIME and FILL may each name a property.
# Run it again after any change to the config, a secret or gapwatch.
set -euo pipefail
config=${1:?Give the config file}
: "${PROJECT:?}" "${REGION:?}"
export CLOUDSDK_CORE_PROJECT=$PROJECT
account=gapwatch@$PROJECT.iam.gserviceaccount.com
bucket=gs://$PROJECT-gapwatch
image=$REGION-docker.pkg.dev/$PROJECT/gapwatch/gapwatch

# A job's disk does not outlive it, so with local state every run would repeat its alerts.
grep -qE "state: *[\"']?$bucket/" "$config" || { echo "Add this to $config: state: $bucket/state" >&2; exit 2; }
# Each ${VAR} in the config is taken from this shell.
variables=$(grep -v '^ *#' "$config" | sed 's/ #.*//' | { grep -oE '\$\{[A-Za-z_0-9]+\}' || true; } | tr -d '{}$' | sort -u)
for variable in $variables; do : "${!variable:?$variable is used in the config, so set it here}"; done

exists() { "$@" >/dev/null 2>&1; }

gcloud services enable {run,cloudscheduler,artifactregistry,secretmanager}.googleapis.com
exists gcloud storage buckets describe "$bucket" ||
  gcloud storage buckets create "$bucket" --location "$REGION" --uniform-bucket-level-access
# Exit 3 means that some client's dataset is not yours to share. The other clients can still be watched.
gapwatch grant --config "$config" --project "$PROJECT" ${REALTIME:+--realtime "$REALTIME"} && granted=0 || granted=$?
[ "$granted" = 0 ] || [ "$granted" = 3 ] || exit "$granted"

exists gcloud artifacts repositories describe gapwatch --location "$REGION" ||
  gcloud artifacts repositories create gapwatch --repository-format docker --location "$REGION"
gcloud auth configure-docker "$REGION-docker.pkg.dev" --quiet
docker build --platform linux/amd64 -f deploy/Dockerfile -t "$image" .
docker push "$image"

set_secret() {
  exists gcloud secrets describe "$1" || gcloud secrets create "$1"
  gcloud secrets versions add "$1" --data-file -
  gcloud secrets add-iam-policy-binding "$1" --member "serviceAccount:$account" --role roles/secretmanager.secretAccessor
}
set_secret gapwatch-config <"$config"
secrets=/config/gapwatch.yaml=gapwatch-config:latest
for variable in $variables; do
  printf %s "${!variable}" | set_secret "gapwatch-$variable"
  secrets+=,$variable=gapwatch-$variable:latest
done

schedule() {
  local job=$1 when=$2 arguments=$3 verb=create
  gcloud run jobs deploy "$job" --image "$image" --region "$REGION" --service-account "$account" \
    --args "$arguments" --set-secrets "$secrets" --memory 1Gi --max-retries 0 --task-timeout 15m
  gcloud run jobs add-iam-policy-binding "$job" --region "$REGION" \
    --member "serviceAccount:$account" --role roles/run.invoker
  if exists gcloud scheduler jobs describe "$job" --location "$REGION"; then verb=update; fi
  gcloud scheduler jobs "$verb" http "$job" --location "$REGION" --schedule "$when" \
    --uri "https://run.googleapis.com/v2/projects/$PROJECT/locations/$REGION/jobs/$job:run" \
    --http-method POST --oauth-service-account-email "$account"
}
schedule gapwatch-check '*/5 * * * *' check
[ -z "${REALTIME:-}" ] || schedule gapwatch-realtime '*/15 * * * *' "realtime,$REALTIME,--write"
[ -z "${FILL:-}" ] || schedule gapwatch-fill '7 * * * *' "fill,run,$FILL"
exit "$granted"
