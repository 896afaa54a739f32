"""Holding the rows of format 1 against the sources, once: its rules let in orders and hits that are no sales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gapwatch.core.errors import GapwatchError
from gapwatch.core.time import DAY, Window
from gapwatch.orders.matching.timing import NEAR
from gapwatch.recover.gather import Gatherer
from gapwatch.recover.merge.rows import merge
from gapwatch.recover.transaction import Source, Transaction

# The days around each span are read too, so spans that are any closer are cheaper as one.
LONGEST_GAP = 6 * DAY


@dataclass(frozen=True)
class Recheck:
    """The table's rows after the check."""

    rows: list[Transaction]
    removed: list[tuple[Transaction, str]]
    # The rows that stay as they were, since the sources no longer reach back to them.
    unchecked: list[Transaction]


def recheck(stored: Sequence[Transaction], gatherer: Gatherer, window: Window) -> Recheck:
    """Check the unchecked rows outside the window. The run itself goes on to check those inside."""
    rows = list(stored)
    removed: list[tuple[Transaction, str]] = []
    checked = []
    for span in _spans([row for row in stored if _is_due(row, window)]):
        try:
            sources = gatherer.gather(span).sources
        except GapwatchError:
            continue
        merged = merge(rows, sources, span, gatherer.zone, adds=False)
        rows, removed = merged.rows, removed + merged.removed
        checked.append(sources)

    def is_checked(row: Transaction) -> bool:
        return not row.order and any(sources.logs_would_show(row.at) for sources in checked)

    unchecked = [row for row in rows if _is_due(row, window) and not is_checked(row)]
    return Recheck(
        [row if row.is_within(window) else replace(row, is_unchecked=False) for row in rows], removed, unchecked
    )


def _is_due(row: Transaction, window: Window) -> bool:
    return row.is_unchecked and row.source is not Source.EXPORT and not row.is_within(window)


def _spans(rows: Sequence[Transaction]) -> list[Window]:
    spans: list[Window] = []
    for at in sorted(row.at for row in rows):
        start = spans.pop().start if spans and at - spans[-1].end <= LONGEST_GAP else at - NEAR
        spans.append(Window(start, at + NEAR))
    return spans
