"""`incidents` and `silence`, on the state of an agency with forty properties."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from benchmarks.case import Case, write_config
from gapwatch.config.load import load
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.evidence import Evidence
from gapwatch.state.store import open_store
from tests.fakes.incidents import changed, incident, resolved

# Five years of forty properties at 0.1 incidents a week.
USUAL_INCIDENTS = 1000
PROPERTIES = 40


def cases(folder, scale, seed):
    draw, count = random.Random(seed), round(USUAL_INCIDENTS * scale)
    names = [f"shop-{number}" for number in range(PROPERTIES)]
    config = load(write_config(folder, properties=[{"name": name, "path": "export"} for name in names]))
    now = datetime.now(UTC)
    day = [tuple(round(draw.uniform(0, 500), 1) for _ in range(288)) for _ in range(2)]
    evidence = Evidence(traces=(Trace(TOTAL, now, 300, *day),))
    with open_store(config) as store:
        for number in range(count):
            start = now - timedelta(days=draw.uniform(1, 5 * 365))
            past = incident(draw.choice(names), id=f"past{number}", started_at=start)
            incidents.append(store, changed(past, evidence=evidence))
            incidents.append(store, replace(resolved(past, at=start + timedelta(hours=3)), evidence=evidence))
        incidents.append(store, changed(incident(names[0], id="open"), evidence=evidence))
        incidents.prune(store, now)
        store.persist()
        # As if it had been pruned along the way.
        store.db.execute("VACUUM")
    size = f"{count:,} incidents"
    yield Case("incidents list", size, ["incidents", "list"])
    yield Case("incidents list --format json", size, ["incidents", "list", "--format", "json"])
    yield Case("incidents show", size, ["incidents", "show", "open"])
    yield Case("silence add", size, ["silence", "add", names[1], "--for", "2h", "--reason", "migration"])
    yield Case("silence list", size, ["silence", "list"])
    yield Case("silence end", size, ["silence", "end", names[1]], repeatable=False)
    yield Case("incidents accept", size, ["incidents", "accept", "open"], repeatable=False)
