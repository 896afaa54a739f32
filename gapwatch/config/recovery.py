"""Where sGTM's logs come from, and where recovered purchases go."""

import re
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from gapwatch.config.section import FilePath, OneOrMore, Section, TableId

# People write a sink's daily tables as a wildcard.
SinkId = Annotated[TableId, BeforeValidator(lambda name: re.sub(r"_?\*`?$", "", str(name).strip()))]
TableName = Annotated[str, Field(pattern=r"^\w{1,200}$")]


class Sgtm(Section):
    """A property's `sgtm` section: where server-side GTM's logs are."""

    file: FilePath | None = Field(None, description="Log entries, as a JSON array or JSON Lines, gzipped or not.")
    table: Annotated[tuple[SinkId, ...], OneOrMore] = Field(
        (), description="A BigQuery log sink's table, or a list of them. For daily tables, leave out the date."
    )
    project: str | None = Field(None, pattern=r"^[\w.:-]+$", description="With `service`, read Cloud Logging here.")
    service: str | None = Field(None, pattern=r"^[\w-]+$", description="The Cloud Run or App Engine service.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.require_one_of("file", "table", "project")
        if self.has("project") != self.has("service"):
            raise ValueError("project and service go together")
        return self


class Recover(Section):
    """A property's `recover` section: the tables and the view that it writes."""

    dataset: str | None = Field(
        None,
        pattern=r"^([\w.:-]+\.)?\w+$",
        description="`dataset` or `project.dataset`. By default `analytics_recovered_<property id>`.",
    )
    path: FilePath | None = Field(
        None, description="For a `path` property, the output folder. By default it is beside the export."
    )
    table: TableName = Field("purchase_events_recovered", description="The shadow table.")
    view: TableName = Field("purchases_united", description="The view for dashboards.")
    events_table: TableName = Field("other_events_recovered", description="The table that `--all-events` fills.")

    @model_validator(mode="after")
    def _three_names(self) -> Self:
        if len({self.table.lower(), self.view.lower(), self.events_table.lower()}) < 3:
            raise ValueError("table, view and events_table each need their own name")
        return self
