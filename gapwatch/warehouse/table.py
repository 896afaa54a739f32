"""Tables in a warehouse."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Column:
    """A column in BigQuery's terms. `type` is a GoogleSQL name, such as INT64, or STRUCT with `fields`."""

    name: str
    type: str
    repeated: bool = False
    fields: tuple["Column", ...] = ()


@dataclass(frozen=True)
class Table:
    """A table as a listing gives it. The fields from `modified_at` on are known only once it is described."""

    # project.dataset.table
    id: str
    created_at: datetime
    is_view: bool = False
    modified_at: datetime | None = None
    # Rows still in the streaming buffer are left out.
    rows: int | None = None
    is_streaming: bool = False
    columns: tuple[Column, ...] = ()
    # `_PARTITIONTIME` when the table is partitioned by ingestion time.
    partition_column: str | None = None
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.id.rpartition(".")[2]
