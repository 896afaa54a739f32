from tests.orders.conftest import reconcile, shop  # noqa: F401
