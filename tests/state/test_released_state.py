"""Every later release must open the state of schema version 1. The file is never written again."""

import gzip
from pathlib import Path

from gapwatch.alerts import alerting, repeats
from gapwatch.config.load import load
from gapwatch.incidents import storage as incidents
from gapwatch.state.store import open_store
from tests.fakes.incidents import END

RELEASED = gzip.decompress(Path(__file__).with_name("state_v1.db.gz").read_bytes())


def test_state_of_version_1_opens_whole(configure, gapwatch, tmp_path):
    (tmp_path / "gapwatch.db").write_bytes(RELEASED)
    config = load(configure(properties=[{"name": name, "path": "export"} for name in ("acme", "beta")]))

    shown = gapwatch("incidents", "show", "id-acme", "--format", "json", code=0).json
    assert (shown["ending"], shown["events_lost"], shown["confirmed"]) == ("recovered", 1240, True)
    assert shown["timeline"][0]["orders_since_start"] == 12
    assert shown["attachments"] == {"reconcile": {"missing_orders": 2}}
    assert "checkout is closed" in gapwatch("silence", "list", "--format", "json", at=END, code=0).out

    printed = []
    with open_store(config) as store:
        assert incidents.latest_evidence(store, "id-acme").traces[0].expected == (2.5, 3.0)
        assert repeats.count_failure(store, "check", "acme") == 2
        assert alerting.rearm(store, "acme", "unseen")
        alerting.flush(config, store, END, printed.append)
    assert [message.splitlines()[0][2:] for message in printed] == [
        "beta: no purchase events since 14:00 EDT",
        "acme: login has never been seen",
    ]
