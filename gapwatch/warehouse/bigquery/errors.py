"""BigQuery's errors as a cause and a fix. They are told apart by `reason`, since the HTTP status is shared by many."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal

import requests
from google.api_core.exceptions import GoogleAPICallError, RetryError
from google.auth.exceptions import GoogleAuthError, InvalidOperation, RefreshError

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.warehouse.protocol import InvalidQueryError, TooManyBytesError

Verb = Literal["read", "write"]

TRY_LATER = "Try again later; if it lasts, see status.cloud.google.com."
REASON_BY_STATUS = {403: "accessDenied", 404: "notFound", 429: "rateLimitExceeded"}
# These come under reasons that would point at the wrong fix.
REASON_BY_WORDS = {"has not been used in project": "accessNotConfigured", "VPC Service Controls": "policyViolation"}
OVER_QUOTA = ("a quota or rate limit was reached", "Try again later, or raise the quota of {project}.")
TOO_MUCH = ("the query was too large or too slow", "Ask for fewer days at once.")
ADVICE = {
    "accessNotConfigured": ("the API is off", "Run `gcloud services enable bigquery.googleapis.com` in {project}."),
    "billingNotEnabled": ("billing is off", "Enable billing for {project}, or set billing_project."),
    "policyViolation": ("VPC Service Controls blocked it", "Let {account} through the perimeter."),
    **dict.fromkeys(("quotaExceeded", "rateLimitExceeded", "jobRateLimitExceeded"), OVER_QUOTA),
    **dict.fromkeys(("resourcesExceeded", "responseTooLarge", "timeout", "stopped"), TOO_MUCH),
}
# A failed cast quotes the cell, which in a table of orders may be a buyer's.
QUOTED_CELL = re.compile(
    r"((?:Bad|Invalid|Could not convert|Failed to parse)[\w ]*?(?:value|string|timestamp|date))\b.*"
)


@dataclass(frozen=True)
class BigQueryCall:
    """What a call to BigQuery was doing, and as whom, for explaining its failure."""

    verb: Verb
    subject: str
    account: str
    billing_project: str

    def failure(self, error: BaseException) -> GapwatchError:
        if isinstance(error, RetryError):
            return self.failure(error.cause)
        if isinstance(error, GoogleAPICallError):
            return self._refusal(error)
        if isinstance(error, RefreshError | InvalidOperation):
            return self._rejected_credentials()
        if isinstance(error, TimeoutError | requests.Timeout):
            return self._cannot("BigQuery did not answer in time", TRY_LATER)
        if isinstance(error, OSError | GoogleAuthError) and not isinstance(error, ValueError):
            return self._cannot("the connection to BigQuery failed", "Check the network and any proxy, and try again.")
        return self._cannot("the reply is not a whole BigQuery answer", "Check any proxy and endpoints.bigquery.")

    def _cannot(self, why: str, fix: str, kind: type[GapwatchError] = GapwatchError) -> GapwatchError:
        return kind(f"Cannot {self.verb} {self.subject} ({why}).", fix)

    def _rejected_credentials(self) -> GapwatchError:
        return self._cannot(
            "Google rejected the credentials",
            "Replace the key, or run `gcloud auth application-default login` again. A schedule needs `gapwatch grant`.",
        )

    def _refusal(self, error: GoogleAPICallError) -> GapwatchError:
        detail = next((item for item in error.errors if isinstance(item, dict)), {})
        message = " ".join(str(detail.get("message") or error.message).split())
        reason = detail.get("reason") or REASON_BY_STATUS.get(error.code or 0, "")
        reason = next((truer for words, truer in REASON_BY_WORDS.items() if words in message), reason)
        if error.code == HTTPStatus.UNAUTHORIZED:
            return self._rejected_credentials()
        if reason in ("accessDenied", "forbidden", "insufficientPermissions"):
            return self._denied(message)
        if reason == "notFound":
            return self._not_found(message)
        if reason == "bytesBilledLimitExceeded":
            needed = re.search(r"(\d+) or higher", message)
            fix = f"Ask for fewer days, or raise max_bytes_billed{f' to {needed[1]}' if needed else ''}."
            return self._cannot(
                "the query would bill more than max_bytes_billed, so it was not run", fix, TooManyBytesError
            )
        if reason in ("invalid", "invalidQuery"):
            why = QUOTED_CELL.sub(r"\1", message)[:240].rstrip(".")
            fix = "`gapwatch sql render` prints the queries."
            return self._cannot(f"BigQuery refused: {why}", fix, InvalidQueryError)
        why, fix = ADVICE.get(reason, (f"BigQuery answered HTTP {error.code} {reason}".rstrip(), TRY_LATER))
        return self._cannot(why, fix.format(project=self.billing_project, account=self.account))

    def _denied(self, message: str) -> GapwatchError:
        if "serviceusage" in message:
            grant = "roles/serviceusage.serviceUsageConsumer on the credentials' quota project"
        elif "jobs.create" in message:
            grant = f"roles/bigquery.jobUser on the project {self.billing_project}"
        elif "datasets.create" in message:
            grant = "roles/bigquery.user on the dataset's project"
        elif self.verb == "write" and not re.search(r"getData|permission to query", message):
            grant = "roles/bigquery.dataEditor on the dataset"
        else:
            grant = "roles/bigquery.dataViewer on the dataset"
        return self._cannot("access denied", f"Grant {grant} to {self.account}.")

    def _not_found(self, message: str) -> GapwatchError:
        if place := re.search(r"Dataset \S+ was not found in location ([\w-]+)", message):
            fix = "Check the name. If location is set, correct it or leave it out."
            return self._cannot(f"the dataset was not found in the location {place[1]}", fix, NotFoundError)
        missing = re.search(r"Not found: (Project|Dataset|Table) (\S+)", message)
        why = f"there is no {missing[1].lower()} {missing[2]}" if missing else "not found"
        return self._cannot(why, "Check the name against the BigQuery console.", NotFoundError)
