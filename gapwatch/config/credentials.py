"""Google credentials, for every Google client."""

from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from gapwatch.config.section import is_loopback
from gapwatch.core.errors import GapwatchError

if TYPE_CHECKING:
    from google.auth.credentials import Credentials

CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
# Forty properties that start together should look credentials up once.
_lookup = Lock()


def google_credentials(endpoint: str, key_file: Path | None, scope: str = CLOUD_SCOPE) -> "Credentials":
    """Credentials from the key file, else from Google's default lookup. A loopback endpoint gets none."""
    from google.auth.credentials import AnonymousCredentials

    if is_loopback(endpoint):
        return AnonymousCredentials()
    with _lookup:
        return _load(key_file, scope)


@cache
def _load(key_file: Path | None, scope: str) -> "Credentials":
    import warnings

    import google.auth
    from google.auth.exceptions import GoogleAuthError

    credentials: Credentials
    try:
        with warnings.catch_warnings(action="ignore"):
            if key_file:
                credentials, _ = google.auth.load_credentials_from_file(str(key_file), scopes=[scope])
            else:
                credentials, _ = google.auth.default(scopes=[scope])
    except (GoogleAuthError, OSError, ValueError, AttributeError):
        # Google's message can quote the key.
        if key_file:
            raise GapwatchError(
                "The credentials file is missing, or is not a Google key file.",
                "Point credentials at a service account's JSON key.",
            ) from None
        raise GapwatchError(
            "No Google credentials were found.",
            "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
        ) from None
    return credentials


def is_personal(endpoint: str, key_file: Path | None) -> bool:
    """Whether the credentials rest on a person's login, even if they act as a service account."""
    from google.oauth2.credentials import Credentials

    if is_loopback(endpoint) and not key_file:
        return False
    with _lookup:
        credentials = _load(key_file, CLOUD_SCOPE)
    return isinstance(getattr(credentials, "_source_credentials", credentials), Credentials)


def account_name(credentials: "Credentials") -> str:
    """Who to grant a role to, for error messages."""
    email = getattr(credentials, "service_account_email", "")
    return email if "@" in email else "the account that runs gapwatch"
