"""For a test to kill: run after run, each of which opens an incident or closes the one that is open."""

import sys
from pathlib import Path

from gapwatch.alerts import alerting
from gapwatch.config.load import load
from gapwatch.incidents import storage as incidents
from gapwatch.state import lease
from tests.fakes.incidents import NOW, changed, incident, resolved


def main():
    lease.LEASE_SECONDS = 0.3
    config = load(Path(sys.argv[1]))
    while True:
        with alerting.scheduled(config, "check", ["acme"], NOW, print) as run:
            going_on = next(iter(incidents.open_incidents(run.store)), None)
            fresh = incident(id=f"n{len(incidents.history(run.store)):04}")
            alerting.announce(run.store, resolved(going_on) if going_on else changed(fresh))
        print("ran", flush=True)


if __name__ == "__main__":
    main()
