"""A column chart in block characters."""

from datetime import datetime, timedelta, tzinfo

from rich.text import Text

from gapwatch.core.charts.fit import fit, per_bucket
from gapwatch.core.series import Trace
from gapwatch.core.text import printable

BLOCKS = " ▁▂▃▄▅▆▇█"
EXPECTED, MISSING, NO_DATA = "·", "░", "?"
ROWS = 8
# Under this share of what was expected, the room above a column is drawn as missing.
SHORT_SHARE = 0.5
TICK_HOURS = (1, 2, 3, 4, 6, 12, 24, 48, 168, 336, 672)
TICK_ROOM = 8
WIDEST_MARGIN = len("9,999 ┤")


def terminal_chart(whole: Trace, zone: tzinfo, title: str, width: int = 80) -> Text:
    """A chart of the counts, summed into as many columns as fit. `title` says what is counted."""
    trace = fit(whole, room_for_columns(width))
    if not trace.observed:
        return Text(f"{printable(title)}: no counts to draw.")
    return columns_chart(trace, zone, f"{title} {per_bucket(trace)}", width)


def room_for_columns(width: int) -> int:
    return max(width - WIDEST_MARGIN, TICK_ROOM)


def columns_chart(trace: Trace, zone: tzinfo, title: str, width: int) -> Text:
    """A chart with one column a bucket. Every mark has a shape of its own, so colour is optional."""
    top = max([1.0, *filter(None, trace.observed + trace.expected)])
    margin = len(_short(top)) + 1
    repeat = min(max((width - margin - 1) // len(trace.observed), 1), 3)
    columns = [_column(*pair, top) for pair in zip(trace.observed, trace.expected, strict=True) for _ in range(repeat)]

    chart = Text(no_wrap=True, overflow="crop")
    chart.append(f"{printable(title)}\n", "bold")
    for row in reversed(range(ROWS)):
        chart.append(f"{_short(top)} ┤" if row == ROWS - 1 else f"{'│':>{margin + 1}}", "dim")
        for mark in "".join(column[row] for column in columns).rstrip():
            chart.append(mark, {EXPECTED: "dim", NO_DATA: "dim", MISSING: "yellow"}.get(mark, "cyan"))
        chart.append("\n")
    axis, labels = _time_axis(trace, zone, repeat)
    chart.append(f"{'0 ':>{margin}}└{axis}\n{' ' * (margin + 1)}{labels}".rstrip(), "dim")
    meanings = {EXPECTED: "expected", MISSING: "missing", NO_DATA: "no table"}
    key = [f"{mark} {meaning}" for mark, meaning in meanings.items() if any(mark in column for column in columns)]
    chart.append("\n" + " " * (margin + 1) + "  ".join([*["█ observed"] * bool(key), *key, f"({zone})"]), "dim")
    return chart


def _column(observed: float | None, expected: float | None, top: float) -> str:
    """One column of the chart: a character for each row, from the bottom up."""
    if observed is None:
        return NO_DATA.ljust(ROWS)
    eighths = max(round(observed / top * ROWS * 8), observed > 0)
    bar = "".join(BLOCKS[min(eighths - 8 * row, 8)] for row in range(-(-eighths // 8)))
    room = round((expected or 0) / top * ROWS) - len(bar)
    if room > 0 and expected:
        bar += (MISSING if observed < SHORT_SHARE * expected else " ") * (room - 1) + EXPECTED
    return bar.ljust(ROWS)


def _time_axis(trace: Trace, zone: tzinfo, repeat: int) -> tuple[str, str]:
    """A tick at each column in which a round local hour falls, and the labels under them."""
    count = len(trace.observed) * repeat
    column = timedelta(seconds=trace.width_seconds) / repeat
    steps = (timedelta(minutes=15), timedelta(minutes=30), *(timedelta(hours=hours) for hours in TICK_HOURS))
    step = next((step for step in steps if step >= TICK_ROOM * column), steps[-1])
    axis, labels = "", ""
    for index in range(count):
        start = (trace.start + column * index).astimezone(zone).replace(tzinfo=None)
        wait = (datetime.min - start) % step  # noqa: DTZ901 (wall-clock arithmetic)
        tick = start + wait
        label = f"{tick:%H:%M}" if tick.hour or tick.minute else f"{tick.day} {tick:%b}"
        if wait < column and len(labels) <= index <= count - len(label):
            axis, labels = axis.ljust(index, "─") + "┬", f"{labels.ljust(index)}{label} "
    return axis.ljust(count, "─"), labels


def _short(count: float) -> str:
    """A count in at most five characters."""
    for suffix, scale in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if count >= 9.9995 * scale:
            return f"{count / scale:.0f}{suffix}"
    return f"{count:,.0f}"
