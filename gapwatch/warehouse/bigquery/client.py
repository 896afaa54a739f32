"""The warehouse protocol, on BigQuery."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from threading import Lock
from time import monotonic
from typing import Any, TypeVar, cast

import requests
from google.api_core.exceptions import Conflict, PreconditionFailed
from google.api_core.retry import Retry
from google.cloud import bigquery
from google.cloud.bigquery.table import RowIterator

from gapwatch.config.credentials import account_name, google_credentials
from gapwatch.config.watched import Watched
from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.watchdog import within
from gapwatch.warehouse import pricing
from gapwatch.warehouse.bigquery import resources
from gapwatch.warehouse.bigquery.claim import CLAIM_LABEL, claim
from gapwatch.warehouse.bigquery.errors import BigQueryCall, Verb
from gapwatch.warehouse.json_rows import write_rows
from gapwatch.warehouse.protocol import Expected, Query, Row, TableChangedError, Usage
from gapwatch.warehouse.table import Column, Table

T = TypeVar("T")

# Left alone, the client waits for ever on a silent server, and retries for 40 minutes.
REQUEST_SECONDS = 25.0
RETRY_SECONDS = 10.0
REQUESTS_FOR_A_QUERY = 3
CALL_SECONDS = 180.0
LOAD_SECONDS = 1800.0
LISTING_PAGE_SIZE = 1000
TABLE_IN_SQL = re.compile(r"`([^`\s]+\.\w+)\.([^`.]+)`")


class BigQuery:
    """A BigQuery client for one entry of the config, with its byte cap, labels and deadlines."""

    is_local = False

    def __init__(self, entry: Watched, endpoint: str, resource_id: str) -> None:
        credentials = google_credentials(endpoint, entry.credentials)
        self.usage = Usage()
        self._counting = Lock()
        self._entry = entry
        self._account = account_name(credentials)
        self._retry = bigquery.DEFAULT_RETRY.with_timeout(RETRY_SECONDS)
        self._limits: dict[str, Any] = {"retry": self._retry, "timeout": REQUEST_SECONDS}
        self._client = bigquery.Client(
            project=entry.billing_project or resources.project_of(resource_id),
            credentials=credentials,
            location=entry.location,
            client_options={"api_endpoint": endpoint},
        )

    def list_datasets(self, project: str) -> list[str]:
        """The project's datasets that the account may see, as `project.dataset`."""
        items = self._client.list_datasets(project, page_size=LISTING_PAGE_SIZE, **self._limits)
        return self._call("read", project, lambda: [f"{project}.{item.dataset_id}" for item in items])

    def list_tables(self, dataset: str) -> list[Table]:
        reference = resources.dataset_reference(dataset)
        items = self._client.list_tables(reference, page_size=LISTING_PAGE_SIZE, **self._limits)
        return self._call("read", dataset, lambda: [resources.listed(dataset, item) for item in items])

    def describe(self, table_id: str) -> Table:
        def get() -> Table:
            table = self._client.get_table(resources.table_reference(table_id), **self._limits)
            return resources.described(table_id, table)

        return self._call("read", table_id, get)

    def location(self, dataset: str) -> str | None:
        reference = resources.dataset_reference(dataset)
        found = self._call("read", dataset, lambda: self._client.get_dataset(reference, **self._limits))
        return cast(str | None, found.location)

    def query(self, query: Query) -> Iterator[Row]:
        job = bigquery.QueryJobConfig(
            labels=self._labels(query.name),
            maximum_bytes_billed=int(self._entry.max_bytes_billed),
            job_timeout_ms=int(CALL_SECONDS * 1000),
        )

        def run() -> RowIterator:
            result = self._client.query_and_wait(
                query.sql,
                job_config=job,
                api_timeout=REQUEST_SECONDS,
                wait_timeout=CALL_SECONDS,
                retry=_query_retry(),
                job_retry=None,  # type: ignore[arg-type]
            )
            # Taking this for "no rows" would raise a false alarm.
            if query.is_read_only and not result.schema:
                raise ValueError("no schema")
            result.item_to_value = lambda _, row: row
            return result

        result = self._call(*_action(query), run)
        with self._counting:
            self.usage.add(_usage(query, result.total_bytes_processed))
        return self._rows(result, query) if query.is_read_only else iter(())

    def dry_run(self, query: Query) -> Usage:
        job = bigquery.QueryJobConfig(labels=self._labels(query.name), dry_run=True, use_query_cache=False)

        def estimate() -> int | None:
            answer = self._client.query(query.sql, job, job_retry=None, **self._limits)
            if answer.error_result:
                answer.result(job_retry=None, **self._limits)
            return cast(int | None, answer.total_bytes_processed)

        return _usage(query, self._call(*_action(query), estimate))

    def create_dataset(self, dataset: str, location: str | None) -> None:
        # Looking first lets an account that may not create datasets use one that was made for it.
        try:
            self.location(dataset)
        except NotFoundError:
            new = bigquery.Dataset(resources.dataset_reference(dataset))
            new.location = location
            self._call("write", dataset, lambda: self._client.create_dataset(new, exists_ok=True, **self._limits))

    def replace_table(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        expected: Expected | None = None,
    ) -> None:
        self._load(table_id, columns, rows, labels, bigquery.WriteDisposition.WRITE_TRUNCATE, expected)

    def append_rows(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        expected: Expected | None = None,
    ) -> None:
        self._load(table_id, columns, rows, labels, bigquery.WriteDisposition.WRITE_APPEND, expected)

    def _load(
        self,
        table_id: str,
        columns: Sequence[Column],
        rows: Iterable[Row],
        labels: Mapping[str, str],
        disposition: str,
        expected: Expected | None,
    ) -> None:
        """Write rows with a load job, which is free, and commits all of them or none."""
        reference = resources.table_reference(table_id)
        is_new = bool(labels or expected) and self._is_new(table_id)
        if expected and is_new != (expected.table is None):
            raise TableChangedError(table_id)
        job = bigquery.LoadJobConfig(
            schema=resources.schema_of(columns),
            source_format=bigquery.SourceFormat.NEWLINE_DELIMITED_JSON,
            write_disposition=bigquery.WriteDisposition.WRITE_EMPTY if expected and is_new else disposition,
            labels=self._labels("load"),
        )
        # A new table is born with its labels. The same setting would fail a job on an old one whose labels differ.
        if labels and is_new:
            settings = job.to_api_repr()
            settings["load"]["destinationTableProperties"] = {"labels": dict(labels)}
            job = cast(bigquery.LoadJobConfig, bigquery.LoadJobConfig.from_api_repr(settings))

        def load() -> None:
            claimed = self._claim(table_id, expected, labels) if expected and not is_new else {}
            started = self._client.load_table_from_file(
                file, reference, rewind=True, size=size, num_retries=2, job_config=job, timeout=REQUEST_SECONDS
            )
            try:
                started.result(retry=self._retry, timeout=LOAD_SECONDS)
            except Conflict:
                raise TableChangedError(table_id) from None
            if labels or claimed:
                table = bigquery.Table(reference)
                table.labels = {**labels, **dict.fromkeys(claimed)}
                self._client.update_table(table, ["labels"], **self._limits)

        with tempfile.TemporaryFile() as file:
            write_rows(rows, file)
            size = file.tell()
            self._call("write", table_id, load, LOAD_SECONDS)

    def _claim(self, table_id: str, expected: Expected, labels: Mapping[str, str]) -> dict[str, str]:
        """Claim the table, and return the label that does so. A load that fails keeps it, as its job may yet commit."""
        table = self._client.get_table(resources.table_reference(table_id), **self._limits)
        claimed = {CLAIM_LABEL: claim(table, table_id, expected, LOAD_SECONDS)}
        table.labels = {**labels, **claimed}
        try:
            self._client.update_table(table, ["labels"], **self._limits)
        except PreconditionFailed:
            raise TableChangedError(table_id) from None
        return claimed

    def _is_new(self, table_id: str) -> bool:
        try:
            self.describe(table_id)
        except NotFoundError:
            return True
        return False

    def _labels(self, job: str) -> dict[str, str]:
        return {"app": "gapwatch", "query": job, "property": resources.label_value(self._entry.name)}

    def _rows(self, result: RowIterator, query: Query) -> Iterator[Row]:
        decode = resources.row_decoder(resources.columns_of(result.schema))
        pages = result.pages

        def next_page() -> list[Row] | None:
            if (page := next(pages, None)) is not None:
                return list(map(decode, page))
            if result.num_results < (result.total_rows or 0):
                raise ValueError("rows are missing")
            return None

        while (rows := self._call(*_action(query), next_page)) is not None:
            yield from rows

    def _call(self, verb: Verb, subject: str, call: Callable[[], T], seconds: float | None = None) -> T:
        """Make a call under a deadline, and explain its failure.

        The client raises the timeouts of its own follow-up requests, so only a watchdog makes a deadline hard.
        """
        try:
            return within(seconds or CALL_SECONDS, call)
        except GapwatchError:
            raise
        except Exception as error:
            raise BigQueryCall(verb, subject, self._account, self._client.project).failure(error) from error


def _query_retry() -> Retry:
    """BigQuery holds a slow query's request open until about when the socket times out, so that is no failure."""
    failed_at: list[float] = []

    def may_pass(error: Exception) -> bool:
        if isinstance(error, requests.ReadTimeout):
            return True
        failed_at.append(monotonic())
        return bool(bigquery.DEFAULT_RETRY._predicate(error)) and failed_at[-1] - failed_at[0] < RETRY_SECONDS

    return bigquery.DEFAULT_RETRY.with_predicate(may_pass).with_timeout(
        RETRY_SECONDS + REQUESTS_FOR_A_QUERY * REQUEST_SECONDS
    )


def _action(query: Query) -> tuple[Verb, str]:
    """The verb and the dataset for an error message."""
    first = TABLE_IN_SQL.search(query.sql)
    return "read" if query.is_read_only else "write", first[1] if first else query.name


def _usage(query: Query, bytes_processed: int | None) -> Usage:
    """A query's usage, with the bytes billed worked out: the client omits them, and a dry run has none."""
    tables = len(set(TABLE_IN_SQL.findall(query.sql)))
    return Usage([query], bytes_processed or 0, pricing.bytes_billed(bytes_processed or 0, tables))
