"""`incidents report`, `annotate` and `export`, on a long history that ends with a long incident."""

import random
from dataclasses import replace
from datetime import timedelta

from benchmarks.case import Case, write_config
from gapwatch.config.load import load
from gapwatch.core.series import Trace
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.evidence import Evidence
from gapwatch.incidents.incident import Change
from gapwatch.state.store import open_store
from tests.fakes.annotations import FakeAnnotations
from tests.fakes.events import event, write_table
from tests.fakes.incidents import START, changed, drop, incident, resolved

EVENTS = ("page_view", "add_to_cart", "purchase", None)


def cases(folder, scale, seed):
    count, hours, dice = round(2_000 * scale), round(24 * scale), random.Random(seed)
    standing = incident("shop", *map(drop, EVENTS))
    observed = (*(dice.randint(80, 120) for _ in range(72)), *[0] * 12 * hours)
    traces = tuple(
        Trace(finding.subject, START - timedelta(hours=6), 300, observed, (100,) * len(observed))
        for finding in standing.findings
    )
    evidence = Evidence(traces=traces)
    write_table(folder / "export", "events_20260915", [event(START)])
    with FakeAnnotations() as ga4:
        config = write_config(folder, ga4.endpoints, properties=[{"name": "shop", "path": "export", "property_id": 1}])
        with open_store(load(config)) as store:
            for number in range(count):
                incidents.append(store, resolved(replace(standing, id=f"old{number}")))
            incidents.append(store, changed(standing, evidence=evidence))
            for hour in range(1, hours):
                incidents.append(store, changed(standing, Change.REMINDER, START + timedelta(hours=hour)))
            incidents.append(store, replace(resolved(standing, at=START + timedelta(hours=hours)), evidence=evidence))

        report, outage, history = ["incidents", "report", standing.id], f"a {hours}-hour outage", f"{count:,} incidents"
        yield Case("incidents report", outage, report)
        yield Case("incidents report --format markdown", outage, [*report, "--format", "markdown"])
        yield Case("incidents annotate", history, ["incidents", "annotate", standing.id], repeatable=False)
        yield Case("incidents export", history, ["incidents", "export"])
        yield Case("incidents export --write", history, ["incidents", "export", "--write"])
