"""The review in a terminal."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from gapwatch.alerts.message_parts import one_line
from gapwatch.audit import wording as audit_wording
from gapwatch.core import output, terminal
from gapwatch.core.charts.blocks import BLOCKS
from gapwatch.core.verdict import Verdict
from gapwatch.status import wording
from gapwatch.status.review import Rank, Review, Standing

SPARK_COLUMNS = 14
# The height of a column that is as expected, in eighths. The rest is room for more than expected.
FULL_HEIGHT = 6
NOT_KNOWN = "·"
MOST_CLOSED = 2
# In a longer list the column alone tells of failed audits, which tend to stand for weeks.
MOST_WITH_AUDIT_LINES = 10
LEFT_ALIGNED = 3
GAP = "  "
STYLES = {Rank.CRITICAL: "red", Rank.WARNING: "yellow", Rank.UNKNOWN: "yellow"}
# The Checked column says these, and one line at the end says what to do.
UNCHECKED = ("never_checked", "not_checked_lately")


def print_review(review: Review) -> None:
    """A row for each entry, and under it a line for each thing to know."""
    width = terminal.prose_width()
    header = (
        "Name",
        "Verdict",
        wording.period(review).removeprefix("the ").capitalize(),
        "Seen",
        "Tracked",
        "Audit",
        "Checked",
    )
    rows = [_cells(standing, review) for standing in review.standings]
    # A column with nothing in it gets no room.
    widths = [max(map(cell_len, column)) * any(column[1:]) for column in zip(header, *rows, strict=True)]
    widths[0] = max(min(widths[0], width - sum(one + len(GAP) for one in widths[1:] if one)), len(header[0]))

    lines = [_row(header, widths, "bold")]
    for standing, cells in zip(review.standings, rows, strict=True):
        is_well = standing.verdict is Verdict.HEALTHY
        lines.append(_row(cells, widths, "", "green" if is_well else STYLES.get(standing.rank, "yellow")))
        for detail in _details(standing, review):
            wrapped = "  " + terminal.wrapped(one_line(detail), width - 4).replace("\n", "\n    ")
            lines.append(Text(wrapped, "" if standing.open else "dim"))
    output.draw(Text("\n").join(lines), width=width)

    notes = [f"\n{wording.tally(review)}."]
    if any(standing.volume for standing in review.standings):
        notes.append(
            f"Seen is observed against expected, where {BLOCKS[FULL_HEIGHT]} is 100% and {NOT_KNOWN} is not known."
        )
    if unchecked := sum(bool(one.doubt and one.doubt.code in UNCHECKED) for one in review.standings):
        notes.append(f"{unchecked:,} not checked lately. Is `gapwatch check` on a schedule?")
    output.say(terminal.wrapped("\n".join(notes), width))


def sparkline(standing: Standing) -> str:
    shares = standing.volume.shares(SPARK_COLUMNS) if standing.volume else [None] * SPARK_COLUMNS
    return "".join(NOT_KNOWN if one is None else BLOCKS[min(max(round(one * FULL_HEIGHT), 1), 8)] for one in shares)


def _cells(standing: Standing, review: Review) -> tuple[str, ...]:
    return (
        one_line(standing.name),
        standing.verdict,
        sparkline(standing),
        wording.percent(standing.volume.share if standing.volume else None),
        wording.percent(standing.tracking_rate),
        wording.audit(standing),
        wording.age(standing, review.at),
    )


def _row(cells: tuple[str, ...], widths: list[int], style: str, verdict_style: str = "") -> Text:
    parts = []
    for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
        if width:
            parts.append(part := Text(cell, verdict_style if index == 1 else ""))
            part.truncate(width, overflow="ellipsis")
            part.align("left" if index < LEFT_ALIGNED else "right", width)
    return Text(GAP, style).join(parts)


def _details(standing: Standing, review: Review) -> Iterator[str]:
    shown = standing.faults[: len(standing.open) + MOST_CLOSED]
    for incident in shown:
        parts = (wording.trouble(incident, review.at), wording.owner(incident))
        yield f"{incident.id} {wording.state(incident)}: {', '.join(filter(None, parts))}"
    if more := len(standing.faults) - len(shown):
        yield f"And {more:,} more, which `gapwatch incidents list` shows."
    if standing.doubt and standing.doubt.code not in UNCHECKED:
        yield standing.doubt.text
    if standing.audit_failures and len(review.standings) <= MOST_WITH_AUDIT_LINES:
        yield f"Audit: {'; '.join(map(audit_wording.title, standing.audit_failures))}."
    yield from (remark.text for remark in standing.notable)
    yield from (wording.silenced(silence, standing, review.at) for silence in standing.silences)
