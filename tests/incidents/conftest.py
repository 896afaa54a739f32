from tests.alerts.conftest import agency, slack  # noqa: F401
