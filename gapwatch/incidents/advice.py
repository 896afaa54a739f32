"""What to do next. Commands are in backticks, and only those that the property is set up for are named."""

import shlex
from collections.abc import Collection
from datetime import datetime

from gapwatch.config.root import Config
from gapwatch.core.time import parse_zone
from gapwatch.core.verdict import Verdict
from gapwatch.findings.daily_tables import DAILY_EXPORT_LIMIT
from gapwatch.incidents.incident import Ending, Incident
from gapwatch.incidents.wording import Case, was_lost

# Each command for lost revenue, and the config keys of which it needs one.
REMEDIES = {"reconcile": ("orders",), "recover": ("orders", "sgtm")}


def remedies(config: Config, name: str) -> Collection[str]:
    entry = next((entry for entry in config.properties if entry.name == name), None)
    return [command for command, keys in REMEDIES.items() if entry and any(map(entry.has, keys))]


def next_step(case: Case, commands: Collection[str] = REMEDIES, *, is_site_up: bool = False) -> str:
    """About a problem that is going on."""
    if not case.verdict.is_incident:
        return "Nothing." if case.verdict is Verdict.HEALTHY else f"Run `gapwatch doctor {shlex.quote(case.name)}`."
    if not case.is_ga4:
        return "Check the job that loads this table, then load the missing period again."
    if case.verdict is Verdict.REPORTING:
        return "Wait, and use the export for anything urgent. Do not change tags or backfill."
    if case.verdict is Verdict.COLLECTION:
        first = "Check" if is_site_up else "Check the site, then"
        orders = f" Missed orders: `gapwatch reconcile {_window(case)}`" * ("reconcile" in commands)
        return f"{first} the latest tag, consent or code change.{orders}"
    if any(not one.kind.is_about_stream and one.expected > DAILY_EXPORT_LIMIT for one in case.findings):
        return (
            "Look for Google's warning in GA4's admin: above 1M events a day, the export limit may have paused the "
            "daily export. Do not backfill."
        )
    return "Check GA4's BigQuery link and the project's billing, then wait. Do not backfill."


def step_afterwards(incident: Incident, commands: Collection[str] = REMEDIES) -> str:
    """About an incident that is over."""
    if incident.ending is Ending.NEW_NORMAL:
        return "Nothing, if the change was meant. From now on gapwatch alerts on drops from the new level."
    if not incident.is_ga4:
        return "Load the missing period again, if the pipeline has not."
    if not was_lost(incident):
        return "No backfill is needed."
    steps = [*(f"{command} {_window(incident)}" for command in commands), f"incidents report {incident.id}"]
    return ", then ".join(f"`gapwatch {step}`" for step in steps)


def _window(case: Case) -> str:
    if isinstance(case, Incident):
        return f"--incident {case.id}"
    zone = parse_zone(case.zone)
    start = min((finding.started_at for finding in case.findings if finding.kind.is_about_stream), default=case.at)
    return f"{shlex.quote(case.name)} --from {_typed(start.astimezone(zone))} --to {_typed(case.at.astimezone(zone))}"


def _typed(local: datetime) -> str:
    """With its offset only in the hour that the clocks repeat."""
    is_repeated = local.utcoffset() != local.replace(fold=1 - local.fold).utcoffset()
    return (local if is_repeated else local.replace(tzinfo=None)).isoformat(timespec="minutes")
