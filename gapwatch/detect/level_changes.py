"""A change that has been accepted is written back into the history, as if it had always held."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from gapwatch.core.series import Floats, Series
from gapwatch.core.subject import TOTAL
from gapwatch.core.time import DAY, HOUR
from gapwatch.detect.buckets import mean
from gapwatch.findings.finding import Finding
from gapwatch.incidents.incident import Incident

# A later check may judge a little less than the last one did, if the export's lag has grown.
LAG_MARGIN = HOUR


def holds(incident: Incident, until: datetime) -> bool:
    """A look further back than the incident's last check still shows its drop."""
    return all(until + LAG_MARGIN >= (fall.counted_until or fall.started_at) for fall in _falls(incident))


def rescaled(series: Series, total: Series, accepted: Sequence[Incident]) -> Floats:
    """The counts to learn from. A series with no finding of its own is taken to have fallen with the total."""
    counts = series.counts.copy()
    for incident in accepted:
        falls = {fall.subject: fall for fall in _falls(incident)}
        if fall := falls.get(series.subject) or falls.get(TOTAL):
            counts[: series.index_of(fall.started_at)] *= min(fall.share, 1)
        elif falls:
            fall = max(falls.values(), key=_lost_per_day)
            before = series.index_of(fall.started_at)
            whole_day = float(np.nan_to_num(mean(total.counts[:before]))) * (DAY / total.width)
            counts[:before] *= np.clip(1 - _lost_per_day(fall) / max(whole_day, 1), 0, 1)
    return counts


def _falls(incident: Incident) -> list[Finding]:
    return [finding for finding in incident.findings if finding.new_normal and finding.kind.is_about_stream]


def _lost_per_day(fall: Finding) -> float:
    return (1 - fall.share) * fall.usual_per_day
