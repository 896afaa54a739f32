"""Objects under a Cloud Storage prefix. Every write and delete names the generation that it replaces."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import cast

from google.api_core import exceptions
from google.auth.exceptions import GoogleAuthError
from google.cloud.storage import Client
from google.cloud.storage.exceptions import DataCorruption, InvalidResponse
from google.cloud.storage.retry import DEFAULT_RETRY
from urllib3.exceptions import HTTPError

from gapwatch.config.credentials import account_name, google_credentials
from gapwatch.core.errors import GapwatchError

TIMEOUT_SECONDS = 8.0
RETRY = DEFAULT_RETRY.with_delay(initial=0.25, maximum=2).with_timeout(10)

# For its traces, the client would ask for the bucket's metadata beside every call, which needs a wider role.
os.environ.setdefault("DISABLE_GCS_PYTHON_CLIENT_OTEL_BUCKET_METADATA", "true")


@dataclass(frozen=True)
class StoredObject:
    """An object's content and generation. One that does not exist has none, and generation 0."""

    content: bytes | None = None
    generation: int = 0


class Folder:
    """A `gs://bucket/prefix`, whose objects can be read, written and deleted."""

    def __init__(self, url: str, endpoint: str) -> None:
        self.url = url
        bucket, _, prefix = url.removeprefix("gs://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._credentials = google_credentials(endpoint, None)
        client = Client(project=None, credentials=self._credentials, client_options={"api_endpoint": endpoint})
        try:
            self._bucket = client.bucket(bucket)
        except (ValueError, IndexError):
            raise GapwatchError(f"{url} does not name a bucket.", "Write state as gs://bucket/prefix.") from None

    def read(self, name: str) -> StoredObject:
        def download() -> StoredObject:
            blob = self._bucket.blob(self._prefix + name)
            return StoredObject(blob.download_as_bytes(timeout=TIMEOUT_SECONDS, retry=None), int(blob.generation))

        with self._explained(), suppress(exceptions.NotFound):
            # Retried whole: the client's own retry would miss an error reply that is cut off.
            return cast(StoredObject, RETRY(download)())
        return StoredObject()

    def write(self, name: str, content: bytes, replacing: int) -> StoredObject | None:
        """Write an object in place of the generation `replacing`. None if somebody else has written it since."""
        blob = self._bucket.blob(self._prefix + name)
        with self._explained(), suppress(exceptions.PreconditionFailed):
            blob.upload_from_string(
                content, "application/octet-stream", if_generation_match=replacing, timeout=TIMEOUT_SECONDS, retry=RETRY
            )
            return StoredObject(content, int(blob.generation))
        # When a reply is lost, the retry fails on the generation that its own first attempt made.
        current = self.read(name)
        return current if current.content == content else None

    def delete(self, name: str, generation: int) -> None:
        with self._explained(), suppress(exceptions.NotFound, exceptions.PreconditionFailed):
            self._bucket.delete_blob(
                self._prefix + name, if_generation_match=generation, timeout=TIMEOUT_SECONDS, retry=RETRY
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.Forbidden, exceptions.Unauthorized):
            raise GapwatchError(
                f"Cannot use {self.url} (access denied).",
                f"Grant roles/storage.objectUser on the bucket to {account_name(self._credentials)}.",
            ) from None
        except exceptions.NotFound:
            raise GapwatchError(
                f"The bucket of {self.url} does not exist.", "Create it, or correct state in the config."
            ) from None
        except GoogleAuthError:
            raise GapwatchError(
                f"Could not sign in to Google to use {self.url}.", "Renew the default credentials."
            ) from None
        except (exceptions.GoogleAPIError, DataCorruption, InvalidResponse, HTTPError, OSError, ValueError, TypeError):
            raise GapwatchError(f"Cloud Storage gave no proper answer for {self.url}.", "Try again later.") from None
