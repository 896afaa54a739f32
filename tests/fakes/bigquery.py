"""BigQuery's REST API on loopback. Datasets are folders, and the local engine runs the SQL.

with FakeBigQuery(tmp_path / "bigquery") as bigquery:
    write_table(bigquery.dataset("shop.analytics_1"), "events_20260901", rows)
    configure(endpoints={"bigquery": bigquery.url}, properties=[{"name": "shop", "dataset": "shop.analytics_1"}])
"""

import json
import re
import tempfile
import threading
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time
from pathlib import Path
from threading import Lock

from google.cloud.bigquery import SchemaField

from gapwatch.core.errors import GapwatchError, NotFoundError
from gapwatch.core.time import to_micros
from gapwatch.warehouse import pricing
from gapwatch.warehouse.bigquery import client
from gapwatch.warehouse.bigquery.resources import columns_of, schema_of
from gapwatch.warehouse.local.datasets import View, dataset_at
from gapwatch.warehouse.local.engine import LocalWarehouse
from gapwatch.warehouse.protocol import Query
from tests.fakes.billing import bytes_by_table
from tests.fakes.server import HANG, Fake, Reply

ROUTE = re.compile(r"(?:/upload)?/bigquery/v2/projects/([^/]+)/(\w+)(?:/([^/]+))?(?:/(tables)(?:/([^/]+))?)?")


def error(status, reason, message="The fake was told to fail."):
    """For `faults` and `always`, such as error(403, "rateLimitExceeded")."""
    return Reply(
        {"error": {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}}, status
    )


def impatient(monkeypatch, request_seconds=0.3):
    """Make the client give up at once, for tests of a BigQuery that hangs or keeps failing."""
    monkeypatch.setattr(client, "REQUEST_SECONDS", request_seconds)
    monkeypatch.setattr(client, "RETRY_SECONDS", 0.001)


class RefusedError(Exception):
    def __init__(self, reply):
        self.reply = reply


def refuse(status, reason, message):
    raise RefusedError(error(status, reason, message))


@dataclass
class Job:
    """A query or a load that was run. `request` is the REST body: a query's has `labels` and `maximumBytesBilled`."""

    project: str
    request: dict
    sql: str = ""
    bytes_processed: int = 0
    bytes_billed: int = 0
    location: str = "US"
    error: dict | None = None
    columns: tuple = ()
    rows: list = field(default_factory=list, repr=False)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def reference(self):
        return {"projectId": self.project, "jobId": self.id, "location": self.location}


class FakeBigQuery(Fake):
    def __init__(self, root=None):
        super().__init__()
        self.root = Path(root or tempfile.mkdtemp())
        self.locations = {}
        # Datasets that may not be read, or not written; projects in which no job may be run.
        self.denied = set()
        self.read_only = set()
        self.no_jobs = set()
        # Datasets about which no request is ever answered.
        self.hanging = set()
        # By table ID. Times default to the file's.
        self.created = {}
        self.modified = {}
        self.buffered_rows = {}
        self.partitioned_by = {}
        self.labels = {}
        self.page_size = 50_000
        self.query_seconds = 0
        # Whether jobs.query answers jobComplete: false, so that the client has to poll.
        self.slow_jobs = False
        # Whether tables.get gives the columns.
        self.has_schemas = True
        # Working out the bytes reads the columns again; a speed benchmark may turn it off.
        self.count_bytes = True
        # Called with the SQL before it is run, say to delete a table that has been listed.
        self.before_query = lambda sql: None
        # Called with the table's ID before a load commits, say to let another run write meanwhile.
        self.before_load = lambda table_id: None
        self._changing = threading.Lock()
        self.queries = []
        self.loads = []
        self._jobs = {}
        self._by_request = {}
        self._request_locks = defaultdict(Lock)
        self._uploads = {}
        self._datasets = {}
        self.warehouse = LocalWarehouse(self._datasets)

    def dataset(self, dataset, folder=None, location="US"):
        """Serve `project.dataset` from a folder, or from one file of many days. Returns the folder."""
        folder = Path(folder or self.root / dataset)
        if not folder.exists():
            folder.mkdir(parents=True)
        self._datasets[dataset] = dataset_at(folder)
        self.locations[dataset] = location
        return folder

    def add_view(self, table_id, sql="SELECT 1 AS one"):
        self.warehouse.run(Query("view", f"CREATE VIEW `{table_id}` AS {sql}"))

    def select(self, sql):
        """Look at the tables, unrecorded."""
        return list(self.warehouse.query(Query("test", sql)))

    @property
    def bytes_billed(self):
        return sum(job.bytes_billed for job in self.queries)

    def answer(self, request):
        if not (route := ROUTE.fullmatch(request.path)):
            return error(404, "notFound", f"The fake has no route {request.path}")
        project, kind, name, tables, table = route.groups()
        try:
            if kind == "datasets" and name:
                dataset = f"{project}.{name}"
                self._admit(dataset, "write" if request.method == "PATCH" else "list")
                if table:
                    return self._table(f"{dataset}.{table}", request)
                return self._tables(dataset, request) if tables else self._dataset(dataset)
            return getattr(self, f"_{request.method.lower()}_{kind}")(project, name, request)
        except RefusedError as refused:
            return refused.reply
        except NotFoundError as missing:
            table_id = re.search(r"[\w:.-]+\.\w+\.[\w*-]+", missing.cause)
            return error(404, "notFound", f"Not found: Table {table_id[0] if table_id else missing.cause}")
        except GapwatchError as invalid:
            return error(400, "invalidQuery", f"{invalid.cause} {invalid.__cause__ or ''}")

    def _admit(self, dataset, action, location=None):
        if dataset in self.hanging:
            raise RefusedError(HANG)
        if dataset in self.denied or (action == "write" and dataset in self.read_only):
            permission = {"write": "updateData", "read": "getData", "list": "list"}[action]
            refuse(
                403, "accessDenied", f"Access Denied: Dataset {dataset}: Permission bigquery.tables.{permission} denied"
            )
        if dataset not in self._datasets or (location and location.lower() != self.locations[dataset].lower()):
            where = "" if action == "list" else f" was not found in location {location or 'US'}"
            refuse(404, "notFound", f"Not found: Dataset {dataset}{where}")

    def _page(self, items, request, default=None):
        asked = request.query.get("maxResults", request.json.get("maxResults", default or self.page_size))
        start = int(request.query.get("pageToken") or request.query.get("startIndex") or 0)
        end = start + min(int(asked), self.page_size)
        return items[start:end], str(end) if end < len(items) else None

    def _listing(self, key, items, request):
        page, token = self._page(items, request, default=50)
        return _present({key: page or None, "nextPageToken": token})

    def _dataset(self, dataset):
        project, name = dataset.rsplit(".", 1)
        return {"datasetReference": {"projectId": project, "datasetId": name}, "location": self.locations[dataset]}

    def _get_datasets(self, project, _, request):
        names = [dataset for dataset in sorted(self._datasets) if dataset.rsplit(".", 1)[0] == project]
        return self._listing("datasets", list(map(self._dataset, names)), request)

    def _post_datasets(self, project, _, request):
        dataset = f"{project}.{request.json['datasetReference']['datasetId']}"
        if dataset in self.read_only:
            refuse(403, "accessDenied", "Access Denied: User does not have bigquery.datasets.create permission")
        if dataset in self._datasets:
            refuse(409, "duplicate", f"Already Exists: Dataset {dataset}")
        self.dataset(dataset, location=request.json.get("location") or "US")
        return self._dataset(dataset)

    def _listed(self, table):
        return {
            "tableReference": dict(zip(("projectId", "datasetId", "tableId"), table.id.rsplit(".", 2), strict=True)),
            "type": "VIEW" if table.is_view else "TABLE",
            "creationTime": _millis(self.created.get(table.id, table.created_at)),
        }

    def _tables(self, dataset, request):
        return self._listing("tables", list(map(self._listed, self.warehouse.list_tables(dataset))), request)

    def _etag(self, table):
        return str(hash((table.modified_at, *self.labels.get(table.id, {}).items())))

    def _table(self, table_id, request):
        with self._changing:
            table = self.warehouse.describe(table_id)
            if request.method == "PATCH":
                if request.headers.get("if-match", self._etag(table)) != self._etag(table):
                    refuse(412, "conditionNotMet", "Precondition check failed.")
                self.labels[table_id] = _present(self.labels.get(table_id, {}) | request.json["labels"])
            labels = table.labels | self.labels.get(table_id, {})
            resource = self._listed(table) | {"labels": labels, "etag": self._etag(table)}
        if table.is_view:
            view = self.warehouse.tables_of(table_id.rpartition(".")[0])[table.name]
            assert isinstance(view, View)
            return resource | {"view": {"query": view.sql}}
        rows = table.rows if table.rows is not None else self.select(f"SELECT COUNT(*) AS n FROM `{table_id}`")[0]["n"]
        buffered = self.buffered_rows.get(table_id)
        if buffered is not None or "_intraday_" in table.name:
            resource["streamingBuffer"] = {"estimatedRows": str(buffered or 0), "estimatedBytes": "0"}
        if column := self.partitioned_by.get(table_id):
            resource["timePartitioning"] = _present({"type": "DAY", "field": None if column[0] == "_" else column})
        return resource | {
            "schema": _schema(table.columns if self.has_schemas else ()),
            "numRows": str(rows - (buffered or 0)),
            "lastModifiedTime": _millis(self.modified.get(table_id, table.modified_at)),
        }

    def _job(self, project, body, datasets, location, *, writes):
        """The first of `datasets` is the one that is written, if any is."""
        if project in self.no_jobs:
            refuse(
                403, "accessDenied", f"Access Denied: User does not have bigquery.jobs.create permission in {project}"
            )
        for key, value in body.get("labels", {}).items():
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,62} [a-z0-9_-]{0,63}", f"{key} {value}"):
                refuse(400, "invalid", f"Label {key} has invalid characters.")
        for index, dataset in enumerate(datasets):
            self._admit(dataset, "write" if writes and index == 0 else "read", location)
            location = self.locations[dataset]
        return Job(project, body, location=location or "US")

    def _run(self, project, body, settings, location):
        query = Query("job", settings["query"])
        if settings.get("useLegacySql", True):
            refuse(400, "invalidQuery", "The fake does not speak legacy SQL.")
        datasets = [dataset for dataset, _ in client.TABLE_IN_SQL.findall(query.sql)]
        job = self._job(project, body, datasets, location, writes=not query.is_read_only)
        job.sql = query.sql
        self.before_query(query.sql)
        if body.get("dryRun"):
            job.columns, _ = self.warehouse.run(query, dry_run=True)
        sizes = bytes_by_table(query.sql, self.warehouse.tables_of) if self.count_bytes else {}
        job.bytes_processed = sum(sizes.values())
        if body.get("dryRun"):
            return job
        job.bytes_billed = pricing.bytes_billed(job.bytes_processed, len(sizes))
        if job.bytes_billed > int(cap := settings.get("maximumBytesBilled", job.bytes_billed)):
            message = f"Query exceeded limit for bytes billed: {cap}. {job.bytes_billed} or higher required."
            refuse(400, "bytesBilledLimitExceeded", message)
        self.closed.wait(self.query_seconds)
        job.columns, job.rows = self.warehouse.run(query)
        self.queries.append(job)
        self._jobs[job.id] = job
        return job

    def _results(self, job, request):
        rows, token = self._page(job.rows, request)
        return _present(
            {
                "jobComplete": True,
                "jobReference": job.reference,
                "schema": _schema(job.columns) if job.columns else None,
                "rows": [_record(job.columns, row) for row in rows] or None,
                "totalRows": str(len(job.rows)) if job.columns else None,
                "pageToken": token,
                "totalBytesProcessed": str(job.bytes_processed),
                "totalBytesBilled": str(job.bytes_billed),
            }
        )

    def _post_queries(self, project, _, request):
        # The same request ID again waits for the job that the first one started.
        with self._request_locks[request_id := request.json.get("requestId") or object()]:
            if request_id not in self._by_request:
                self._by_request[request_id] = self._run(
                    project, request.json, request.json, request.json.get("location")
                )
        job = self._by_request[request_id]
        return {"jobComplete": False, "jobReference": job.reference} if self.slow_jobs else self._results(job, request)

    def _get_queries(self, _, job_id, request):
        return self._results(self._jobs[job_id], request)

    def _get_jobs(self, _, job_id, request):
        return _job_resource(self._jobs[job_id])

    def _post_jobs(self, project, _, request):
        if request.query.get("uploadType") == "resumable":
            self._uploads[upload := uuid.uuid4().hex] = (request.json, bytearray())
            return Reply({}, headers={"Location": f"{self.url}{request.path}/{upload}"})
        if request.query.get("uploadType") == "multipart":
            boundary = re.search(r'boundary="?([^"]+)', request.headers["content-type"])[1].encode()
            metadata, lines = (part.partition(b"\r\n\r\n")[2] for part in request.body.split(b"--" + boundary)[1:3])
            return self._load(project, json.loads(metadata), lines)
        body = request.json["configuration"]
        return _job_resource(self._run(project, body, body["query"], request.json["jobReference"].get("location")))

    def _put_jobs(self, project, upload, request):
        metadata, lines = self._uploads[upload]
        lines += request.body
        if request.headers["content-range"].rpartition("/")[2] != str(len(lines)):
            return Reply(b"", 308, {"Range": f"bytes=0-{len(lines) - 1}"})
        return self._load(project, metadata, self._uploads.pop(upload)[1])

    def _load(self, project, metadata, lines):
        body, load = metadata["configuration"], metadata["configuration"]["load"]
        dataset = "{projectId}.{datasetId}".format(**load["destinationTable"])
        job = self._job(project, body, [dataset], metadata["jobReference"].get("location"), writes=True)
        columns = columns_of(map(SchemaField.from_api_repr, load["schema"]["fields"]))
        rows = (_checked(json.loads(line), columns) for line in lines.splitlines() if line.strip())
        is_append = load["writeDisposition"] == "WRITE_APPEND"
        write = self.warehouse.append_rows if is_append else self.warehouse.replace_table
        table_id = f"{dataset}.{load['destinationTable']['tableId']}"
        self.before_load(table_id)
        self._jobs[job.id] = job
        with self._changing:
            exists = table_id.rpartition(".")[2] in self.warehouse.tables_of(dataset)
            if load["writeDisposition"] == "WRITE_EMPTY" and exists and self.warehouse.describe(table_id).rows:
                job.error = {"reason": "duplicate", "message": f"Already Exists: Table {table_id}"}
                return _job_resource(job)
            write(table_id, columns, rows, {})
            if "destinationTableProperties" in load:
                self.labels[table_id] = load["destinationTableProperties"]["labels"]
        self.loads.append(job)
        return _job_resource(job)


def _checked(row, columns):
    """Unlike DuckDB, BigQuery refuses a field that the schema lacks, and reads a JSON number as a double."""
    known = {column.name: column for column in columns}
    for name, value in row.items():
        if name not in known:
            refuse(400, "invalid", f"JSON parsing error: No such field: {name}.")
        if type(value) is int:
            row[name] = int(float(value))
        if known[name].fields and value:
            for record in value if known[name].repeated else [value]:
                _checked(record, known[name].fields)
    return row


def _job_resource(job):
    figures = {"totalBytesProcessed": str(job.bytes_processed), "totalBytesBilled": str(job.bytes_billed)}
    is_whole = "load" in job.request or isinstance(job.request.get("query"), dict)
    return {
        "jobReference": job.reference,
        "configuration": job.request if is_whole else {"query": {"query": job.sql}},
        "status": _present({"state": "DONE", "errorResult": job.error}),
        "statistics": {"query": figures} if job.sql else {},
    }


def _present(values):
    return {key: value for key, value in values.items() if value is not None}


def _millis(moment):
    return str(to_micros(moment) // 1000)


def _schema(columns):
    return {"fields": [field.to_api_repr() for field in schema_of(columns)]}


def _record(columns, values):
    return {"f": [{"v": _cell(column, value, column.repeated)} for column, value in zip(columns, values, strict=True)]}


def _cell(column, value, repeated=False):
    if repeated:
        return [{"v": _cell(column, item)} for item in value or ()]
    if value is None:
        return None
    if column.fields:
        return _record(column.fields, value.values())
    if isinstance(value, datetime) and value.tzinfo:
        return str(to_micros(value))
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)
