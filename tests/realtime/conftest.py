from tests.reports.conftest import bigquery  # noqa: F401
