"""A number that is added up in the warehouse."""

from dataclasses import dataclass
from enum import Enum, auto


class Grain(Enum):
    """The rows that a measure's aggregate is taken over, before its results are added up."""

    # Those of 5 minutes. It is read at every check, so it should name only columns that are narrow or mostly NULL.
    BUCKET = auto()
    # Those of one visitor in a quarter of an hour. It is read about hourly, and added up for each segment.
    VISIT = auto()
    # Those of one visitor and event name in a quarter of an hour. It is added up for each event name.
    VISIT_AND_EVENT = auto()


@dataclass(frozen=True)
class Measure:
    """A GoogleSQL aggregate that gives a whole number. It names columns as `ga4/columns.py` does."""

    name: str
    sql: str
    grain: Grain
