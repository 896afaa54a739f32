"""Gather what the state knows of an incident, and tell it: in a report's texts, or as a note on GA4's charts."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from gapwatch.config.reports import Reports
from gapwatch.config.root import Config, select_one
from gapwatch.core.errors import UsageError
from gapwatch.core.files.reading import detect_encoding
from gapwatch.ga4.api import EDIT_SCOPE, Analytics
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.records import Record, record
from gapwatch.incidents.wording import remedies
from gapwatch.reports import texts
from gapwatch.reports.annotations import Annotation, add_once
from gapwatch.reports.report_data import Reconciled, Recovered, ReportData
from gapwatch.state.documents import decode, encode
from gapwatch.state.store import open_store

ANNOTATION = "annotation"
MAX_TEMPLATE_BYTES = 100 * 2**10


def load_report_data(config: Config, incident_id: str, now: datetime, *, for_client: bool = False) -> ReportData:
    """From the state alone, so it works when the export's tables are long gone."""
    return report_data(config, record(config, incident_id), now, for_client=for_client)


def report_data(config: Config, kept: Record, now: datetime, *, for_client: bool = False) -> ReportData:
    attached = {kind: encode(found) for kind, found in kept.attachments.items()}
    if kept.incident.is_dismissed:
        # Orders go missing on any day, and are not this incident's loss.
        attached = {kind: found for kind, found in attached.items() if kind == ANNOTATION}
    return ReportData(
        kept.incident,
        now,
        tuple(kept.timeline),
        kept.evidence,
        decode(Reconciled, attached["reconcile"]) if "reconcile" in attached else None,
        decode(Recovered, attached["recover"]) if "recover" in attached else None,
        is_annotated=ANNOTATION in attached,
        has_orders="reconcile" in remedies(config, kept.incident.name),
        for_client=for_client,
    )


def texts_to_paste(config: Config, report: ReportData) -> dict[str, str]:
    """An entry that has left the config still gets its report, in the built-in words."""
    chosen = next((entry.reports for entry in config.watched if entry.name == report.incident.name), Reports())
    templates = {name: _template(path) for name in texts.TITLES if (path := getattr(chosen, name))}
    return texts.texts(replace(report, for_client=True), templates)


def _template(path: Path) -> texts.Template:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TEMPLATE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the template {path}: {error.strerror}.", "Correct it under reports.") from None
    if len(content) > MAX_TEMPLATE_BYTES or not (encoding := detect_encoding(content)):
        raise UsageError(
            f"{path} is not a text file of up to {MAX_TEMPLATE_BYTES >> 10} KiB.", "Save it as plain text."
        )
    return texts.Template(content.decode(encoding, errors="replace"), str(path))


def annotate(config: Config, incident_id: str, now: datetime, *, dry_run: bool = False) -> tuple[Annotation, bool]:
    """The incident's annotation, and whether it is new. A dry run asks GA4 nothing."""
    report = load_report_data(config, incident_id, now)
    incident = report.incident
    if not incident.is_ga4:
        raise UsageError(f"Incident {incident.id} is about a table.", "Only GA4 properties can be annotated.")
    if incident.is_dismissed:
        raise UsageError(f"Incident {incident.id} was dismissed.", "There is no fault to mark on the charts.")
    analytics = Analytics(config.endpoints, select_one(config.properties, incident.name), EDIT_SCOPE)
    annotation = _annotation(report)
    if dry_run or report.is_annotated:
        return annotation, not report.is_annotated
    # Under the lock, so that two runs at once cannot both find it absent.
    with open_store(config) as store:
        is_new = ANNOTATION not in incidents.attachments(store, incident.id) and add_once(analytics, annotation)
        incidents.attach(store, incident.id, ANNOTATION, {"at": now})
    return annotation, is_new


def _annotation(report: ReportData) -> Annotation:
    incident, words = report.incident, report.words
    days = [day for span in incident.affected(report.at) for day in span.days(report.zone)]
    return Annotation(words.title, words.summary, f"(gapwatch {incident.id})", days[0], days[-1], words.is_loss)
