"""Charts for pages and for Slack. Matplotlib is loaded by the first one drawn."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from threading import Lock
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from gapwatch.core.charts.fit import fit, per_bucket
from gapwatch.core.series import Trace
from gapwatch.core.text import printable
from gapwatch.core.time import DAY, Window

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, VERMILION = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"
STACK_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION)
INK, MUTED, RULE = "#1c2430", "#566170", "#dfe3e8"
STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gapwatch",
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "legend.borderpad": 0,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.5,
}
LONGEST_LABEL = 70
SVG_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass(frozen=True)
class Size:
    """A chart's size, and how many columns and ticks fit in it."""

    name: str
    inches: tuple[float, float]
    columns: int
    ticks: int


WIDE = Size("wide", (9.0, 3.1), columns=336, ticks=10)
NARROW = Size("narrow", (3.7, 2.9), columns=96, ticks=5)
SLACK = Size("slack", (6.4, 3.2), columns=144, ticks=7)

# Matplotlib's style is global, so two threads must not draw at once.
_drawing = Lock()
Draw = Callable[["Axes", Size], None]


def trace_svg(trace: Trace, zone: tzinfo, title: str, marked: Sequence[Window] = ()) -> Markup:
    """A page's chart of observed against expected counts. Each marked span gets a flag, and any gap in it is shaded.

    `title` says what is counted, such as "purchase events".
    """
    return _for_page(lambda axes, size: _draw_trace(axes, size, trace, zone, title, marked), title)


def trace_png(trace: Trace, zone: tzinfo, title: str, marked: Sequence[Window] = ()) -> bytes:
    """The chart of `trace_svg`, as a picture for Slack."""
    return _drawn(lambda axes, size: _draw_trace(axes, size, trace, zone, title, marked), SLACK, format="png", dpi=170)


def stacked_svg(
    edges: Sequence[datetime],
    layers: Mapping[str, Sequence[float]],
    zone: tzinfo,
    title: str,
    lines: Mapping[str, Sequence[float]] | None = None,
) -> Markup:
    """A page's chart of columns between the `edges`, stacked from the first layer up, with any `lines` over them."""

    def draw(axes: "Axes", size: Size) -> None:
        import numpy as np

        days, base = _days(edges), np.zeros(len(edges) - 1)
        columns = []
        for heights, colour in zip(layers.values(), STACK_COLOURS, strict=False):
            columns.append(axes.stairs(base + heights, days, baseline=base, fill=True, color=colour, lw=0, snap=False))
            base = base + heights
        if len(base) <= size.columns // 4:
            axes.vlines(days[1:-1], 0, np.maximum(base[1:], base[:-1]), color="white", linewidth=0.8)
        legend: dict[str, Any] = dict(zip(layers, columns, strict=True))
        for name, heights in (lines or {}).items():
            legend[name] = axes.plot(np.repeat(days, 2)[1:-1], np.repeat(heights, 2), color=INK, lw=0.7)[0]
        _frame(axes, size, days, zone, title, legend)

    return _for_page(draw, title)


def rates_svg(rates: Mapping[date, float], period: Window, zone: tzinfo, usual: float | None) -> Markup:
    """A page's chart of the share of orders tracked on each day. Days outside the period are paler."""
    title = "Orders tracked, by day"

    def draw(axes: "Axes", size: Size) -> None:
        from matplotlib import dates, ticker

        legend: dict[str, Any] = {}
        spans = {day: Window.of_day(day, zone) for day in rates}
        for name, colour, is_inside in (("This period", BLUE, True), ("Days around", (SKY, 0.6), False)):
            if days := [day for day, span in spans.items() if (span.start in period) == is_inside]:
                starts, heights = _days([spans[day].start for day in days]), [100 * rates[day] for day in days]
                # The edge keeps a day of nothing tracked, or of two years', from looking like a day with no orders.
                legend[name] = axes.bar(starts, heights, 0.8, color=colour, edgecolor=colour, lw=1)
        if usual is not None:
            legend["Usual"] = axes.axhline(100 * usual, color=INK, lw=1, ls=(0, (3, 1.5)))
        first, last = _days(
            [min(period.start, spans[min(rates)].start), max(period.end - DAY, spans[max(rates)].start)]
        )
        _frame(axes, size, (first - 0.6, last + 0.6), zone, title, legend)
        axes.set_ylim(-1.5, 104)
        axes.yaxis.set_major_formatter(ticker.PercentFormatter(decimals=0))
        step = int(last - first) // size.ticks + 1
        axes.set_xticks([first + offset for offset in range(0, round(last - first) + 1, step)])
        # Noon keeps a tick on its date when the clocks change.
        form = "%d %b" if last - first < 300 else "%b %Y"
        axes.xaxis.set_major_formatter(lambda tick, _: f"{dates.num2date(tick + 0.5, zone):{form}}".lstrip("0"))  # type: ignore[no-untyped-call]
        axes.set_xlabel("")

    return _for_page(draw, title)


def _draw_trace(axes: "Axes", size: Size, whole: Trace, zone: tzinfo, title: str, marked: Sequence[Window]) -> None:
    import numpy as np

    trace = fit(whole, size.columns)
    if not trace.observed:
        axes.set_axis_off()
        axes.text(0.5, 0.5, "No counts to draw", ha="center", color=MUTED)
        return
    width = timedelta(seconds=trace.width_seconds)
    days = _days([trace.start + width * index for index in range(len(trace.observed) + 1)])
    # Two points a bucket draw it as a step.
    steps = np.repeat(days, 2)[1:-1]
    observed, expected = (np.repeat(np.array(values, float), 2) for values in (trace.observed, trace.expected))
    line_width = 1.6 if len(trace.observed) < 150 else 1.0
    legend: dict[str, Any] = {"Observed": axes.plot(steps, observed, color=BLUE, lw=line_width, zorder=4)[0]}
    if not np.isnan(expected).all():
        legend["Expected"] = axes.plot(steps, expected, color=MUTED, lw=line_width * 0.8, ls=(0, (3, 1.5)))[0]
    spans = [_days((span.start, span.end)) for span in marked]
    if spans := [(max(start, days[0]), end) for start, end in spans if end >= days[0] and start <= days[-1]]:
        inside = np.any([(days[1:] > start) & (days[:-1] < end) for start, end in spans], axis=0)
        across = axes.get_xaxis_transform()
        bands = [(start, end - start) for start, end in spans]
        band = axes.broken_barh(bands, (0, 1), transform=across, color=(VERMILION, 0.07), lw=0)
        where = np.repeat(inside, 2)
        # A chart of what is wrong, or of a surge, runs above what is expected and has no gap.
        if np.nansum((expected - observed)[where]) > 0:
            top = np.fmax(expected, observed)
            legend["Gap"] = axes.fill_between(steps, observed, top, where=list(where), color=(VERMILION, 0.3), lw=0)
        else:
            legend["Incident"] = band
        starts = [start for start, _ in spans]
        axes.vlines(starts, 0, 1, transform=across, color=VERMILION, lw=0.7)
        axes.plot(starts, [0.98] * len(starts), "v", transform=across, color=VERMILION, ms=6, clip_on=False)
    _frame(axes, size, days, zone, f"{_label(title)} {per_bucket(trace)}", legend)


def _frame(axes: "Axes", size: Size, days: Any, zone: tzinfo, title: str, legend: Mapping[str, Any]) -> None:
    """Draw the axes, the title and the legend."""
    import textwrap

    from matplotlib import dates, ticker

    axes.set_xlim(days[0], days[-1])
    top = max(axes.dataLim.y1, 1) * 1.08
    # A line at zero must stay clear of the axis: it is the outage.
    axes.set_ylim(-top * 0.015, top)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,.0f}"))
    locator = dates.AutoDateLocator(tz=zone, minticks=2, maxticks=size.ticks)  # type: ignore[no-untyped-call]
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M"]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(
        dates.ConciseDateFormatter(  # type: ignore[no-untyped-call]
            locator, zone, formats, zero_formats=["", "%b %Y", "%d %b", "%d %b", *formats[4:]], show_offset=False
        )
    )
    axes.set_xlabel(f"Time in {zone}", color=MUTED, fontsize="small", loc="right")
    heading = textwrap.fill(printable(title), int(size.inches[0] * 9))
    labels = [_label(name, 16) for name in legend]
    per_row = 6 if size is WIDE else 3
    axes.set_title(heading, loc="left", fontsize="medium", fontweight="bold", pad=8 + 15 * -(-len(labels) // per_row))
    axes.legend(list(legend.values()), labels, loc="lower left", bbox_to_anchor=(0, 1.01), ncols=per_row)


def _label(text: str, longest: int = LONGEST_LABEL) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def _days(moments: Sequence[datetime]) -> Any:
    """The moments in Matplotlib's unit of time."""
    from matplotlib.dates import date2num

    return date2num(moments)  # type: ignore[no-untyped-call]


def _drawn(draw: Draw, size: Size, **options: Any) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    picture = io.BytesIO()
    # A user's matplotlibrc must not restyle the chart, and a glyph that the font lacks is not worth a warning.
    with _drawing, style.context(["default", STYLE]), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure(figsize=size.inches, layout="constrained")
        draw(figure.add_subplot(), size)
        figure.savefig(picture, **options)
    return picture.getvalue()


def _for_page(draw: Draw, title: str) -> Markup:
    """A chart as an HTML figure.

    It is drawn twice, since a wide chart shrunk to a phone is unreadable. The page's CSS shows one.
    """
    charts = []
    for size in (WIDE, NARROW):
        document = _drawn(draw, size, format="svg", metadata=SVG_METADATA).decode()
        after_root_tag = Markup(document.partition("<svg")[2].partition(">")[2])
        root_tag = Markup('<svg class="{}" viewBox="0 0 {:g} {:g}" role="img" aria-label="Chart: {}">')
        charts.append(root_tag.format(size.name, *(72 * inches for inches in size.inches), title) + after_root_tag)
    return Markup('<figure class="chart">{}{}</figure>').format(*charts)
