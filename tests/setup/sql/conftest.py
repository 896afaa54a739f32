from tests.warehouse.conftest import bigquery  # noqa: F401
