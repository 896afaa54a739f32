"""Gather what the state knows of an incident, and tell it: in a report's texts, or as a note on GA4's charts."""

from datetime import datetime
from pathlib import Path

from gapwatch.config.reports import Reports
from gapwatch.config.root import Config, select_one
from gapwatch.core.errors import UsageError
from gapwatch.core.files.reading import detect_encoding
from gapwatch.ga4.api import EDIT_SCOPE, Analytics
from gapwatch.incidents import advice, wording
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.incident import Incident
from gapwatch.incidents.records import record
from gapwatch.reports import story, texts
from gapwatch.reports.annotations import Annotation, add_once
from gapwatch.reports.report_data import Dossier, Reconciled, Recovered, affected_days
from gapwatch.state.documents import decode, encode
from gapwatch.state.store import open_store

ANNOTATION = "annotation"
MAX_TEMPLATE_BYTES = 100 * 2**10


def load_dossier(config: Config, incident_id: str, now: datetime) -> Dossier:
    """From the state alone, so it works when the export's tables are long gone."""
    kept = record(config, incident_id)
    attached = {kind: encode(found) for kind, found in kept.attachments.items()}
    return Dossier(
        kept.incident,
        now,
        tuple(kept.timeline),
        kept.evidence,
        decode(Reconciled, attached["reconcile"]) if "reconcile" in attached else None,
        decode(Recovered, attached["recover"]) if "recover" in attached else None,
        is_annotated=ANNOTATION in attached,
        has_orders="reconcile" in advice.remedies(config, kept.incident.name),
    )


def texts_to_paste(config: Config, dossier: Dossier) -> dict[str, str]:
    """An entry that has left the config still gets its report, in the built-in words."""
    chosen = next((entry.reports for entry in config.watched if entry.name == dossier.incident.name), Reports())
    return texts.texts(dossier, {name: _template(path) for name in texts.TITLES if (path := getattr(chosen, name))})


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
    dossier = load_dossier(config, incident_id, now)
    incident = dossier.incident
    if not incident.is_ga4:
        raise UsageError(f"Incident {incident.id} is about a table.", "Only GA4 properties can be annotated.")
    analytics = Analytics(config.endpoints, select_one(config.properties, incident.name), EDIT_SCOPE)
    annotation = _annotation(incident, now)
    if dry_run or dossier.is_annotated:
        return annotation, not dossier.is_annotated
    # Under the lock, so that two runs at once cannot both find it absent.
    with open_store(config) as store:
        is_new = ANNOTATION not in incidents.attachments(store, incident.id) and add_once(analytics, annotation)
        incidents.attach(store, incident.id, ANNOTATION, {"at": now})
    return annotation, is_new


def _annotation(incident: Incident, now: datetime) -> Annotation:
    days, is_loss = affected_days(incident, now), wording.was_lost(incident)
    title = f"{'Data gap' if is_loss else 'Data delay'}: {story.subjects(incident)}"
    return Annotation(title, story.summary(incident, now), f"(gapwatch {incident.id})", days[0], days[-1], is_loss)
