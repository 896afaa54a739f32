"""Warnings about what the logs could not show of a window."""

from datetime import datetime

from gapwatch.core.text import Caveat, counted
from gapwatch.core.time import DAY, MINUTE, Window, from_micros
from gapwatch.sgtm.hit_reader import LoggedTraffic

RETENTION = 30 * DAY
# A gap at either end of the window is worth a word when it is this long, and far above the usual spacing.
SHORTEST_GAP = 15 * MINUTE
GAP_IN_SPACINGS = 20


def _utc(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def past_retention(traffic: LoggedTraffic, window: Window, now: datetime) -> list[Caveat]:
    if window.start >= now - RETENTION or (traffic.entries and from_micros(traffic.first_micros) <= window.start):
        return []
    text = "The window starts more than 30 days ago, and Cloud Logging keeps 30 days by default: hits may be gone."
    return [Caveat("past_retention", text)]


def cut_short(traffic: LoggedTraffic, window: Window, now: datetime, *, is_file: bool) -> list[Caveat]:
    """A warning if the logs begin late or end early.

    `gcloud logging read --limit` drops the oldest entries without a word, and a new sink has no past.
    """
    if not traffic.entries:
        return []
    first, last = from_micros(traffic.first_micros), from_micros(traffic.last_micros)
    notable = max(SHORTEST_GAP, (last - first) / traffic.entries * GAP_IN_SPACINGS)
    is_round = is_file and traffic.entries % 100 == 0 and first - window.start > MINUTE
    if not (is_round or first - window.start > notable or min(window.end, now) - last > notable):
        return []
    text = (
        f"The sGTM logs may be cut short: they have {counted(traffic.entries, 'entry', 'entries')} from {_utc(first)} "
        f"to {_utc(last)}, which is not the whole window."
    )
    if is_file:
        text += " If they were saved with --limit, save them again without it."
    return [Caveat("logs_cut_short", text)]


def no_hits(traffic: LoggedTraffic, sought: str) -> list[Caveat]:
    """A warning if the logs have no hit. `sought` names the hits that the source was asked for."""
    if traffic.hits or traffic.unlinked:
        return []
    if traffic.ignored:
        text = f"The sGTM logs have {counted(traffic.ignored, 'hit')} in the window, all for other measurement IDs."
        return [Caveat("other_measurement_ids", text)]
    text = (
        f"The sGTM logs have no {sought} hits in the window. That does not prove there were none: "
        "request logging is often turned off."
    )
    return [Caveat("no_hits", text)]


def unseen_events(traffic: LoggedTraffic) -> list[Caveat]:
    warnings = []
    if traffic.hidden:
        text = (
            f"The sGTM logs could not show the events of {counted(traffic.hidden, 'hit')} out of the {traffic.hits:,} "
            "read: they were batched or moved into the POST body, which request logs omit. "
            "Purchases with large baskets are the likeliest to be among them."
        )
        warnings.append(Caveat("hits_not_shown", text))
    if traffic.hits and traffic.unlinked:
        text = (
            f"A logger tag kept {counted(traffic.unlinked, 'event')} without the request's URL, so events other than "
            "purchases may be read twice. Have the tag log the URL and the body."
        )
        warnings.append(Caveat("events_without_url", text))
    return warnings
