"""Weeks of a generated property, with faults and mishaps mixed at random, through the real `check`.

A few histories run here. For a long run on fresh seeds: HISTORIES=500 SEED=1 pytest tests/check/test_any_history.py
"""

import math
import os
import shutil
from dataclasses import dataclass
from datetime import datetime
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from gapwatch.core.series import BUCKET
from gapwatch.core.time import DAY, HOUR, MINUTE, floor, midnight
from tests.fakes.server import Fake, Reply
from tests.fakes.shop import COUNTS_ONLY, NOW, make_shop, outage

HISTORIES, SEED = int(os.environ.get("HISTORIES", 2)), int(os.environ.get("SEED", 0))
# Each batch stops at its first failure, so a long run is many of them.
BATCHES = max(HISTORIES // 10, 2)
STEPS, DAYS_AHEAD = 25, 60
EVENTS = ["page_view", "add_to_cart", "purchase"]
PROBLEMS = ("opened", "spread", "worsened", "reclassified")
# A loss is large, and can be seen, once it has cost so many events and lasted so long. Half is never sure to be.
LARGE = {0: 80, 0.1: 200, 0.5: math.inf}
SEEN_AFTER, APPS_TAKE = 25 * MINUTE, 2 * HOUR
# One that begins this soon after another may be taken for more of the same.
RUNS_ON_WITHIN = 8 * HOUR

waits = st.sampled_from([5 * MINUTE, 20 * MINUTE, HOUR, 3 * HOUR, 7 * HOUR, 17 * HOUR, 2 * DAY])
lengths = st.sampled_from([1, 3, 9, 30, 100])
parts = st.sampled_from([{}, {}, *({"event": event} for event in EVENTS), {"platform": "IOS"}, {"platform": "WEB"}])
at = datetime.fromisoformat


class Webhook(Fake):
    def __init__(self):
        super().__init__()
        self.alerts = []

    def answer(self, request):
        self.alerts += [alert | {"text": request.json["text"]} for alert in request.json["alerts"]]
        return Reply("OK")


@dataclass(eq=False)
class Loss:
    start: datetime
    end: datetime
    kept: float
    event: str | None = None
    platform: str | None = None
    is_accepted: bool = False
    # Its event was out of the config for a run, which tells the dip in the total before the event is named.
    was_unwatched: bool = False

    def touches(self, event, platform):
        """Whether it takes any events from that subject."""
        return (not event or self.event in (None, event)) and (not platform or self.platform in (None, platform))

    def covers(self, other):
        return self.event in (None, other.event) and self.platform in (None, other.platform)


class History(RuleBasedStateMachine):
    def __init__(self, folder, gapwatch, configure, webhook):
        super().__init__()
        self.folder, self.gapwatch, self.configure, self.webhook = folder, gapwatch, configure, webhook
        self.now, self.name, self.events = NOW, "acme", EVENTS
        self.losses, self.silences, self.has_held_a_table = [], [], False
        webhook.alerts, webhook.always = [], None

    @initialize(traffic=st.integers(0, 3), app_lag=st.sampled_from([None, None, 0, 60]), detailed=st.booleans())
    def open_the_shop(self, traffic, app_lag, detailed):
        """A `detailed` one has visitors and parameters, and is checked with the default settings."""
        platforms = {"WEB": 1.0} if app_lag is None else {"WEB": 0.7, "IOS": 0.3}
        options = {"traffic": {"seed": traffic, "platforms": platforms}, "app_lag": (app_lag or 0) * MINUTE}
        self.shop = make_shop(self.folder / "export", days=15, detailed=detailed, **options)
        days = [NOW.date() + n * DAY for n in range(DAYS_AHEAD)]
        self.start = midnight(days[0], self.shop.traffic.zone)
        self.truth = np.concatenate([self.shop.traffic.counts(day) for day in days], axis=-1).astype(float)
        self.check()

    # What happens to the property.

    @rule(
        part=parts,
        kept=st.sampled_from([0, 0, 0.1, 0.5]),
        hours=lengths,
        delay=waits,
        wait=waits,
    )
    def break_something(self, part, kept, hours, delay, wait):
        if "platform" not in part or len(self.shop.traffic.platforms) > 1:
            start = floor(self.now + min(delay, 3 * HOUR), BUCKET) + BUCKET
            self.losses.append(Loss(start, start + hours * HOUR, kept, **part))
            self.shop.faults.append(outage(start, start + hours * HOUR, kept=kept, **part))
        self.wait(wait)

    @rule(first=parts, second=parts, hours=lengths, other_hours=lengths, wait=waits, other_wait=waits)
    def break_two_things(self, first, second, hours, other_hours, wait, other_wait):
        self.break_something(first, 0, hours, 5 * MINUTE, wait)
        self.break_something(second, 0, other_hours, 5 * MINUTE, other_wait)

    @precondition(lambda self: self.losses)
    @rule(kept=st.sampled_from([0, 0.1]), hours=lengths, wait=waits)
    def break_the_same_again(self, kept, hours, wait):
        last = self.losses[-1]
        part = {key: value for key in ("event", "platform") if (value := getattr(last, key))}
        self.break_something(part, kept, hours, HOUR, wait)

    @rule(wait=waits)
    def wait(self, wait):
        self.now += wait
        self.check()

    @rule(minutes=st.sampled_from([5, 15, 45]))
    def check_on_schedule(self, minutes):
        for _ in range(4):
            self.wait(minutes * MINUTE)

    @rule(is_held=st.booleans())
    def hold_or_release_the_daily_tables(self, is_held):
        self.has_held_a_table |= is_held
        self.shop.held = self.shop.held | {self.now.date()} if is_held else set()

    # What happens to gapwatch.

    @rule(wait=waits)
    def fail_to_read_the_export(self, wait):
        self.now += wait
        self.shop.folder.rename(self.folder / "away")
        assert self.run("check", code=3).json["properties"][0]["verdict"] == "unknown"
        (self.folder / "away").rename(self.shop.folder)

    @rule(wait=waits)
    def fail_to_deliver(self, wait):
        self.webhook.always = Reply(status=503)
        self.wait(wait)
        self.webhook.always = None

    @rule(event=st.sampled_from([None, *EVENTS]), hours=st.sampled_from([1, 6, 30]))
    def silence(self, event, hours):
        self.now += MINUTE
        self.run("silence", "add", self.name, "--for", f"{hours}h", "--reason", "x", *["--event", event] * bool(event))
        self.silences.append((self.now, self.now + hours * HOUR, event))

    @precondition(lambda self: self.verdict == "collection")
    @rule()
    def accept(self):
        self.check()
        if self.verdict == "collection":
            self.run("incidents", "accept", self.name)
            for loss in self.losses:
                loss.is_accepted |= loss.start <= self.now < loss.end + RUNS_ON_WITHIN

    @rule(event=st.sampled_from(EVENTS), wait=waits)
    def mistype_an_event_for_one_run(self, event, wait):
        self.events = [f"{name}x" if name == event else name for name in EVENTS]
        for loss in self.losses:
            loss.was_unwatched |= loss.event == event and loss.start < self.now + wait
        self.wait(wait)
        self.events = EVENTS

    @rule()
    def rename(self):
        self.name += "x"

    @rule(wait=waits)
    def delete_the_cache(self, wait):
        self.now += wait
        self.shop.publish(self.now)
        with_it = self.run("check", "--dry-run").err
        (self.folder / "state.db.cache").unlink()
        assert self.run("check", "--dry-run").err == with_it
        self.check()

    # What must hold.

    def run(self, *command, code=0):
        acme = {"name": self.name, "path": self.shop.folder, "timezone": "America/New_York", "events": self.events}
        acme |= {} if self.shop.detailed else COUNTS_ONLY
        self.configure(state=self.folder / "state.db", webhook={"url": self.webhook.url}, properties=[acme])
        return self.gapwatch(*command, "--format", "json", at=self.now, code=code)

    def check(self):
        self.shop.publish(self.now)
        (result,) = self.run("check", code=None if self.webhook.always else 0).json["properties"]
        self.verdict = result["verdict"]
        assert result["error"] is None
        for loss in self.losses:
            if self.is_excused(loss) or loss.event not in (None, *self.events):
                continue
            if self.now < loss.end and self.could_be_seen(loss, ()):
                assert self.verdict != "healthy", (self.now, loss)
            if not self.webhook.always and self.could_be_seen(loss, self.silences) and not self.is_silenced(loss):
                assert self.was_told(loss), (self.now, loss, self.told)
        self.nothing_false_was_told()
        self.nothing_was_told_twice()

    def is_excused(self, loss):
        """Accepted, or begun before the data was back from something that was."""
        accepted = (one for one in self.losses if one.is_accepted and one.touches(loss.event, loss.platform))
        return any(
            one is loss or (one.covers(loss) and one.start <= loss.start < self.surely_back(one)) for one in accepted
        )

    def surely_back(self, loss):
        """Further losses of all the same events may keep them away."""
        back = loss.end + RUNS_ON_WITHIN
        for one in sorted(self.losses, key=lambda one: one.start):
            if one.covers(loss) and one.start < back:
                back = max(back, one.end + RUNS_ON_WITHIN)
        return back

    def is_silenced(self, loss):
        return any(start <= self.now < end and loss.touches(event, None) for start, end, event in self.silences)

    def could_be_seen(self, loss, silences):
        """Whether the loss has by itself cost enough events, outside any silence, long enough ago."""
        is_partial = loss.platform == "IOS" or any(one.platform == "WEB" for one in self.losses if one is not loss)
        until = self.now - SEEN_AFTER - APPS_TAKE * is_partial
        left = self.truth.copy()
        for other in self.losses:
            if other is not loss:
                # What another loss has left of the same events is too little to be a large loss.
                left[self.cells(other, other.start, other.end)] *= other.kept * (
                    not other.covers(loss) and not loss.covers(other)
                )
        for start, end, event in silences:
            left[..., self.buckets(start, end + SEEN_AFTER)] *= not loss.touches(event, None)
        if not loss.platform and len(self.shop.traffic.platforms) > 1:
            left[:, 1, self.buckets(until - APPS_TAKE, until)] = 0
        return left[self.cells(loss, loss.start, min(loss.end, until))].sum() >= LARGE[loss.kept]

    def buckets(self, start, end):
        return slice(max((start - self.start) // BUCKET, 0), max((end - self.start) // BUCKET, 0))

    def cells(self, loss, start, end):
        traffic = self.shop.traffic
        events = list(traffic.events).index(loss.event) if loss.event else slice(None)
        platforms = list(traffic.platforms).index(loss.platform) if loss.platform else slice(None)
        return events, platforms, self.buckets(start, end)

    def was_told(self, loss):
        """By a message since it began; or if it runs on from a loss that covers it, by the messages about that."""
        before = (one for one in self.losses if one is not loss and one.start <= loss.start < one.end + RUNS_ON_WITHIN)
        is_all_down = {one.platform for one in self.losses if one.start <= loss.start < one.end} >= {"WEB", "IOS"}
        runs_on = [one for one in before if one.covers(loss) or loss.covers(one) or (is_all_down and one.platform)]
        since = min(
            [
                loss.start,
                *(
                    self.first_of_run(one)
                    for one in runs_on
                    if is_all_down or one.covers(loss) or one.end <= loss.start + HOUR
                ),
            ]
        )
        # What begins within an hour of a loss of many of the same events is told with it.
        together = (one for one in self.losses if one.start <= loss.start <= one.start + HOUR and not one.event)
        since = min([since, *(one.start for one in together)])
        return any(
            alert["change"] in PROBLEMS and at(alert["at"]) >= since and self.is_about(finding, loss)
            for alert in self.webhook.alerts
            for finding in alert["incident"]["findings"]
        )

    def first_of_run(self, loss):
        earlier = [one for one in self.losses if one.start < loss.start < one.end + RUNS_ON_WITHIN]
        return min([loss.start, *map(self.first_of_run, earlier)])

    def is_about(self, finding, loss):
        is_too_narrow = loss.event is None and finding["event"] not in (None, "page_view")
        return finding["day"] is None and loss.touches(finding["event"], finding["platform"]) and not is_too_narrow

    def nothing_false_was_told(self):
        for alert in self.webhook.alerts:
            lead = alert["incident"]["findings"][0]
            if lead["day"]:
                assert self.has_held_a_table, self.told
                continue
            began, ended = at(lead["started_at"]), at(lead["ended_at"] or alert["at"])
            causes = (one for one in self.losses if one.touches(lead["event"], lead["platform"]))
            assert any(one.start < ended and began < one.end for one in causes), (alert["text"], self.told)

    def nothing_was_told_twice(self):
        """Each loss is worth one message. One that outlasts another, or is named late, may be worth one more."""
        changes = [self.identity(alert) for alert in self.webhook.alerts]
        assert len(set(changes)) == len(changes), self.told
        begun = [loss for loss in self.losses if loss.start < self.now]
        overlaps = sum(one.start < other.end < one.end for one in begun for other in begun)
        told = [alert for alert in self.webhook.alerts if alert["change"] in PROBLEMS]
        allowed = len(begun) + overlaps + sum(loss.is_accepted + loss.was_unwatched for loss in begun)
        assert sum(not alert["incident"]["findings"][0]["day"] for alert in told) <= allowed, (self.losses, self.told)

    def identity(self, alert):
        """One replay can find two changes of a kind. They come as one alert, unless one event's silence parts them."""
        may_be_parted = any(event and start <= at(alert["at"]) < end for start, end, event in self.silences)
        return alert["incident"]["id"], alert["change"], alert["at"], may_be_parted and alert["text"]

    @property
    def told(self):
        return "\n".join(
            f"{one['at']} {one['change']} {one['incident']['id']} {one['text'].splitlines()[:3]}"
            for one in self.webhook.alerts
        )

    def teardown(self):
        shutil.rmtree(self.folder, ignore_errors=True)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_loss_goes_untold_and_nothing_else_is_told(gapwatch, configure, tmp_path, batch):
    folders = (tmp_path / str(number) for number in count())
    options = settings(
        max_examples=HISTORIES // BATCHES,
        stateful_step_count=STEPS,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        # A history takes seconds, so shrinking one would take hours.
        phases=[Phase.generate],
    )
    with Webhook() as webhook:
        machine = seed(1000 * SEED + batch)(lambda: History(next(folders), gapwatch, configure, webhook))
        run_state_machine_as_test(machine, settings=options)


def test_a_dead_platform_that_was_told_is_not_found_again_as_a_lost_segment(gapwatch, configure, tmp_path):
    with Webhook() as webhook:
        history = History(tmp_path / "history", gapwatch, configure, webhook)
        history.open_the_shop(traffic=1, app_lag=0, detailed=True)
        for start, hours, part in ((1.5, 30, "IOS"), (8.5, 3, None), (11.75, 9, None), (31.75, 9, "IOS")):
            began = floor(NOW, BUCKET) + start * HOUR
            history.losses.append(Loss(began, began + hours * HOUR, 0, platform=part))
            history.shop.faults.append(outage(began, began + hours * HOUR, platform=part))
        for hours in (8.3, 20.3, 6, 9):
            history.wait(hours * HOUR)
    opened = [alert for alert in webhook.alerts if alert["change"] == "opened"]
    assert [alert["incident"]["status"] for alert in opened] == ["open", "closed", "open"], history.told


def test_a_stop_that_two_tests_found_is_accepted_from_the_earlier_start(gapwatch, configure, tmp_path):
    with Webhook() as webhook:
        history = History(tmp_path / "history", gapwatch, configure, webhook)
        history.open_the_shop(traffic=0, app_lag=0, detailed=True)
        began = floor(NOW, BUCKET) + 7 * HOUR
        history.shop.faults += [outage(began, began + 3 * HOUR), outage(began + 3 * HOUR, platform="WEB")]
        for hours, command in ((10, ["check"]), (48, ["check"]), (0, ["incidents", "accept", "acme"]), (2, ["check"])):
            history.now += hours * HOUR
            history.shop.publish(history.now)
            history.run(*command)
    assert webhook.alerts[-1]["change"] == "resolved", history.told


def test_a_long_loss_keeps_its_start_when_its_last_minutes_look_like_a_new_drop(gapwatch, configure, tmp_path):
    with Webhook() as webhook:
        history = History(tmp_path / "history", gapwatch, configure, webhook)
        history.open_the_shop(traffic=3, app_lag=None, detailed=True)
        began, stopped = at("2026-09-21T07:45Z"), at("2026-09-21T15:20Z")
        history.shop.faults += [outage(began, began + DAY, event="purchase"), outage(stopped, stopped + 100 * HOUR)]
        for history.now in (began + 7 * HOUR, began + 2 * DAY, began + 122 * HOUR):
            history.shop.publish(history.now)
            history.run("check")
    ended = [alert["incident"] for alert in webhook.alerts if alert["change"] == "resolved"]
    assert len(ended) == 2 and all(at(one["started_at"]) <= stopped for one in ended), history.told
