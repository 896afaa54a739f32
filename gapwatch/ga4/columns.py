"""The export's columns under short names, and how to select each from a table that may be too old to have it."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gapwatch.warehouse.table import Column

# Each name's path in the export, and its type.
PATHS = {
    "user_pseudo_id": ("user_pseudo_id", "STRING"),
    "hostname": ("device.web_info.hostname", "STRING"),
    "browser": ("device.web_info.browser", "STRING"),
    "operating_system": ("device.operating_system", "STRING"),
    "device_category": ("device.category", "STRING"),
    "country": ("geo.country", "STRING"),
    "continent": ("geo.continent", "STRING"),
    "app_version": ("app_info.version", "STRING"),
    "revenue": ("ecommerce.purchase_revenue", "FLOAT64"),
    "revenue_in_usd": ("ecommerce.purchase_revenue_in_usd", "FLOAT64"),
    "transaction_id": ("ecommerce.transaction_id", "STRING"),
    "item_count": ("ecommerce.unique_items", "INT64"),
    "item_quantity": ("ecommerce.total_item_quantity", "INT64"),
    "items_total": ("items.price", "FLOAT64"),
    "user_id": ("user_id", "STRING"),
    "consent": ("privacy_info.analytics_storage", "STRING"),
    "traffic_from": ("collected_traffic_source.manual_source", "STRING"),
}
# The names that are more than their path. In tables of 2020, consent is an integer.
EXPRESSIONS = {
    "consent": "CAST(privacy_info.analytics_storage AS STRING)",
    "items_total": "(SELECT SUM(i.price * IFNULL(i.quantity, 1)) FROM UNNEST(items) AS i)",
}
# Every table has these.
ALWAYS = ("event_timestamp", "event_name", "platform")


def words_in(expressions: Iterable[str]) -> set[str]:
    """The words of some SQL, outside its strings."""
    return set(re.findall(r"\w+", re.sub(r"'(?:\\.|[^'\\])*'", "", " ".join(expressions))))


def names_in(expressions: Iterable[str]) -> list[str]:
    """The short names that some SQL uses."""
    words = words_in(expressions)
    return [name for name in PATHS if name in words]


def leaves(columns: Sequence[Column], prefix: str = "") -> Iterator[str]:
    """The path of each column that is no record."""
    for column in columns:
        yield from leaves(column.fields, f"{prefix}{column.name}.") if column.fields else [prefix + column.name]


def is_present(name: str, paths: frozenset[str]) -> bool:
    """A table that is described with no columns is taken to have all."""
    return PATHS[name][0] in paths or not paths


def select_list(names: Iterable[str], present: frozenset[str]) -> list[str]:
    """ALWAYS, then each name as itself or as NULL."""
    selected = list(ALWAYS)
    for name in names:
        path, kind = PATHS[name]
        value = EXPRESSIONS.get(name, path) if is_present(name, present) else f"CAST(NULL AS {kind})"
        selected.append(value if value == name else f"{value} AS {name}")
    return selected
