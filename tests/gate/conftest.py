from tests.check.conftest import bigquery, slack, watch  # noqa: F401
