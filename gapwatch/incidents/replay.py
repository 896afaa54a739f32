"""The fold that moves incidents on through a stretch of counts, as if `check` had run after every bucket.

`backtest` runs it over a history, and `check` over the time since its last run.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from gapwatch.core.progress import Progress, unreported
from gapwatch.core.series import BUCKET
from gapwatch.detect.level_changes import Falls, is_lasting
from gapwatch.findings.finding import Finding
from gapwatch.findings.kinds import KINDS, find_all
from gapwatch.findings.observation import Observation
from gapwatch.incidents import lifecycle, news
from gapwatch.incidents.incident import Incident, Transition


@dataclass
class Replay:
    """One entry's incidents, open and closed, and the messages that the steps so far have called for."""

    incidents: dict[str, Incident]
    transitions: list[Transition] = field(default_factory=list)

    @classmethod
    def of(cls, incidents: Sequence[Incident]) -> "Replay":
        return cls({incident.id: incident for incident in sorted(incidents, key=lambda one: one.started_at)})

    @property
    def open(self) -> list[Incident]:
        return [incident for incident in self.incidents.values() if not incident.resolved_at]

    def run(
        self, seen: Observation, lag: timedelta, now: datetime | None, progress: Progress = unreported
    ) -> Observation:
        """Take each step since the last check but the last, and return `seen` made ready for that one.

        A bucket is seen by the first 5-minute check that is `lag` after it. `now` is when people are told, if not then.
        """
        total, wait = seen.stream.total, -(-lag // BUCKET) * BUCKET
        start, since = seen.last_looked or seen.since, seen.since
        past = self.informed(replace(seen.without_the_present(), at=start + wait, until=start, since=start))
        while past.until + total.width < seen.until:
            progress("Replaying", total.index_of(past.until), total.index_of(seen.until))
            # The checks that are skipped are those that could find nothing new.
            until = total.time_of(-((total.start - self._next_change(past)) // total.width))
            if until >= seen.until:
                break
            past = replace(past, at=until + wait, until=until, since=since)
            self.step(past, find_all(past), now or past.at)
            past, since = self.informed(past), until
        return self.informed(replace(seen, since=since, stream=past.stream, last_looked=start))

    def step(self, seen: Observation, found: Sequence[Finding], now: datetime) -> None:
        stepped = lifecycle.step(self.open, found, seen, now)
        self.transitions += stepped.transitions
        self.incidents |= {one.incident.id: one.incident for one in stepped.transitions}
        self.incidents |= {incident.id: incident for incident in stepped.incidents}

    def informed(self, seen: Observation) -> Observation:
        """The observation, with what has ended so far, and a detector that allows for the lasting falls."""
        ended = tuple(one for incident in self.incidents.values() for one in incident.findings if one.ended_at)
        tuning = replace(seen.stream.tuning, lasting_falls=self._lasting_falls())
        going_on = tuple(one for incident in self.open for one in incident.going_on)
        return replace(seen, earlier=ended, going_on=going_on, stream=seen.stream.retuned(tuning))

    def _lasting_falls(self) -> tuple[Falls, ...]:
        falls = (
            tuple(one for one in incident.findings if one.usual_per_day and is_lasting(one))
            for incident in self.incidents.values()
        )
        return tuple(filter(None, falls))

    def _next_change(self, seen: Observation) -> datetime:
        going_on = [condition for incident in self.open for condition in incident.going_on]
        moments = [kind.next_change([one for one in going_on if one.kind == kind.code], seen) for kind in KINDS]
        moments += [news.next_good_news(incident, seen.until) for incident in self.open]
        moments += [news.next_look_at_side_effects(incident, seen.until) for incident in self.open]
        return max(min(filter(None, moments)), seen.until + seen.stream.total.width)
