import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
import time_machine

from gapwatch.alerts import repeats
from gapwatch.alerts.probe import probe_state
from gapwatch.core.errors import GapwatchError
from gapwatch.core.series import Trace
from gapwatch.core.subject import TOTAL
from gapwatch.core.verdict import Verdict
from gapwatch.findings.case import Ending
from gapwatch.findings.finding import Finding
from gapwatch.incidents import storage as incidents
from gapwatch.incidents.evidence import Evidence, Outcome, Step
from gapwatch.incidents.incident import Change, GoogleStatus, Incident
from gapwatch.state import cloud_storage, lease, store
from gapwatch.state.documents import decode, encode
from gapwatch.state.store import open_store, read_store
from gapwatch.warehouse.table import Column, Table
from tests.fakes.incidents import END, NOW, START, changed, drop, incident, resolved
from tests.fakes.server import CUT_OFF, HANG, LOSE_REPLY, Reply

EVIDENCE = Evidence(
    (Step(Verdict.COLLECTION, Outcome.FAILED, ("No events.",)),),
    (Table("p.d.events_20260915", START, columns=(Column("device", "STRUCT", fields=(Column("os", "STRING"),)),)),),
    START,
    (Trace(TOTAL, START, 300, (1.0, None), (2.5, 3.0)),),
    ("SELECT 1",),
    {"realtime": {"purchase": 3}},
)


def count(config):
    with open_store(config) as held:
        return repeats.count_failure(held, "check", "acme")


def edited(content, statement):
    db = sqlite3.connect(":memory:")
    db.deserialize(content)
    db.executescript(statement)
    return db.serialize()


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(cloud_storage, "RETRY", cloud_storage.RETRY.with_delay(initial=0.01, maximum=0.01))
    monkeypatch.setattr(lease, "POLL_SECONDS", 0.01)


def test_an_incident_comes_back_as_it_was_stored(place):
    finding = drop("purchase \ud800", day=date(2026, 9, 15), share=0.2, counted_until=NOW)
    plain = Finding(**{name: value for name, value in vars(finding).items() if name != "told"})
    opened = changed(
        incident("acme", finding), about=(plain,), evidence=EVIDENCE, google_status=GoogleStatus(NOW, ("Down",))
    )
    with open_store(place.config) as held:
        incidents.append(held, opened)
        incidents.attach(held, "id-acme", "reconcile", {"at": NOW, "orders": np.int64(3)})
    with read_store(place.config) as copy:
        assert incidents.timeline(copy, "id-acme") == [opened]
        assert incidents.get(copy, " ID-ACME ") == incidents.open_incidents(copy)[0] == opened.incident
        assert incidents.attachments(copy, "id-acme") == {"reconcile": {"at": NOW.isoformat(), "orders": 3}}


def test_the_latest_evidence_follows_an_open_incident_and_outlasts_its_settlement(local):
    later = replace(EVIDENCE, newest_event=NOW)
    with open_store(local.config) as held:
        incidents.append(held, changed(incident(), evidence=EVIDENCE))
        incidents.save(held, incident(), later)
        incidents.append(held, resolved(incident(), Ending.NEW_NORMAL))
        closed = resolved(incident(), Ending.NEW_NORMAL).incident
        incidents.append(held, changed(closed, Change.SETTLED, evidence=EVIDENCE))
        assert incidents.latest_evidence(held, "id-acme") == later
        assert incidents.timeline(held, "id-acme")[0].evidence == EVIDENCE

        incidents.prune(held, END + timedelta(days=401))
        assert incidents.latest_evidence(held, "id-acme") == Evidence()
        assert [entry.evidence for entry in incidents.timeline(held, "id-acme")] == [Evidence()] * 3


def test_a_document_is_readable_with_fields_missing_or_added():
    document = json.loads(encode(incident()))
    del document["settlement"], document["findings"][0]["share"]
    assert decode(Incident, json.dumps(document | {"added_later": 1})) == incident()


def test_a_snapshot_creates_nothing_and_keeps_nothing(place):
    with read_store(place.config) as copy:
        repeats.count_failure(copy, "check", "acme")
        copy.persist()
    assert place.listing() == []
    assert count(place.config) == 1


def test_an_exception_drops_only_what_was_not_persisted(place):
    with pytest.raises(KeyError), open_store(place.config) as held:
        repeats.count_failure(held, "check", "acme")
        held.persist()
        repeats.count_failure(held, "check", "acme")
        raise KeyError
    assert count(place.config) == 2


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda good: b"", "corrupt"),
        (lambda good: b"not a database", "corrupt"),
        (lambda good: bytes(len(good)), "corrupt"),
        (lambda good: good[:-100], "corrupt"),
        (lambda good: good[:8192], "corrupt"),
        (lambda good: good[:-4096] + b"\xff" * 4096, "corrupt"),
        (lambda good: edited(good, "DROP TABLE _sqlite_migrations"), "another program's"),
        (lambda good: edited(good, "PRAGMA user_version = 999"), "newer gapwatch"),
        (lambda good: edited(good, "INSERT INTO _sqlite_migrations (name) VALUES ('001_other')"), "newer gapwatch"),
    ],
)
def test_damaged_or_newer_state_is_refused_and_left_alone(place, gapwatch, damage, words):
    count(place.config)
    place.write(bad := damage(place.read()))
    for command in (["silence", "add", "acme", "--for", "1h", "--reason", "x"], ["incidents", "list"]):
        assert words in gapwatch(*command, code=3).err
    assert place.read() == bad


def test_state_from_before_a_migration_gains_it_and_keeps_its_rows(place, tmp_path, monkeypatch):
    from gapwatch.state import migrations

    count(place.config)
    script = tmp_path / "099_later.sql"
    script.write_text("ALTER TABLE failures ADD COLUMN note TEXT DEFAULT 'new'; CREATE TABLE later (x);")
    monkeypatch.setitem(migrations.STEPS, script.stem, script)
    monkeypatch.setattr(migrations, "SCHEMA_VERSION", 99)
    for opener in (read_store, open_store, open_store):
        with opener(place.config) as held:
            assert held.db.execute("SELECT runs, note FROM failures").fetchall() == [(1, "new")]
            assert held.db.execute("PRAGMA user_version").fetchone() == (99,)


def test_a_migration_that_fails_changes_nothing(local, tmp_path, monkeypatch):
    from gapwatch.state import migrations

    count(local.config)
    before = local.read()
    script = tmp_path / "099_later.sql"
    script.write_text("DROP TABLE failures; SELECT nonsense;")
    monkeypatch.setitem(migrations.STEPS, script.stem, script)
    with pytest.raises(GapwatchError):
        count(local.config)
    assert local.read() == before


def test_overlapping_runs_take_turns(place):
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(count, [place.config] * 8)) == list(range(1, 9))


def test_waiting_for_another_run_has_an_end(place, monkeypatch):
    with open_store(place.config):
        monkeypatch.setattr(store, "LOCK_WAIT_SECONDS", 0.05)
        with pytest.raises(GapwatchError, match="Another run has held"):
            count(place.config)


def test_state_that_cannot_be_written_names_the_cause(configure, gapwatch, tmp_path):
    (tmp_path / "file").touch()
    for state in ("file/state.db", "."):
        configure(state=state, properties=[{"name": "acme", "path": "export"}])
        assert "Cannot use the state" in gapwatch("silence", "acme", "--for", "1h", "--reason", "x", code=3).err


def test_a_run_whose_lease_was_taken_over_cannot_write_or_go_on(remote):
    with pytest.raises(GapwatchError, match="took over"), open_store(remote.config) as slow:
        slow.persist()
        with time_machine.travel(time.time() + lease.LEASE_SECONDS + 1):
            assert count(remote.config) == 1
        # Even with nothing to write, since a send would follow.
        with pytest.raises(GapwatchError, match="took over"):
            slow.persist()
        slow.db.execute("INSERT INTO failures VALUES ('check', 'acme', 50, '')")
    assert count(remote.config) == 2


def test_a_lease_in_use_is_renewed(remote, monkeypatch):
    with open_store(remote.config) as held, time_machine.travel(time.time()) as clock:
        for _ in range(3):
            clock.shift(lease.LEASE_SECONDS - 5)
            held.persist()
        monkeypatch.setattr(store, "LOCK_WAIT_SECONDS", 0.05)
        with pytest.raises(GapwatchError, match="Another run has held"):
            count(remote.config)


@pytest.mark.parametrize("content", [b"rubbish", b'{"expires_at": 1}', b'{"expires_at": 1e12}'])
def test_an_abandoned_lease_blocks_nobody_for_long(remote, monkeypatch, content):
    monkeypatch.setattr(lease, "LEASE_SECONDS", 0.1)
    remote.storage.put("prod/state.lock", content)
    assert count(remote.config) == 1
    assert remote.listing() == ["prod/state.db"]


def test_state_written_behind_the_lease_is_not_overwritten(remote):
    count(remote.config)
    with pytest.raises(GapwatchError, match="took over"), open_store(remote.config) as held:
        remote.write(theirs := edited(remote.read(), "UPDATE failures SET runs = 7"))
        repeats.count_failure(held, "check", "acme")
    assert remote.read() == theirs


def test_unchanged_state_is_not_uploaded(remote):
    count(remote.config)
    before = dict(remote.storage.objects)
    with open_store(remote.config) as held:
        repeats.clear_failures(held, "check", "another")
    assert remote.storage.objects == before


@pytest.mark.parametrize("fault", [Reply(status=429), Reply(status=503), CUT_OFF, LOSE_REPLY, HANG], ids=str)
def test_one_fault_at_any_request_is_ridden_out(remote, monkeypatch, fault):
    count(remote.config)
    monkeypatch.setattr(cloud_storage, "TIMEOUT_SECONDS", 0.4 if fault is HANG else 8)
    requests = len(remote.storage.requests)
    for position in range(requests):
        remote.storage.faults.extend([None] * position + [fault])
        assert count(remote.config) == position + 2
        assert not remote.storage.faults
        assert remote.listing() == ["prod/state.db"]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Reply(status=403), "roles/storage.objectUser"),
        (Reply(status=404), "does not exist"),
        (Reply(status=500), "no proper answer"),
        (Reply(b""), "no proper answer"),
        (HANG, "no proper answer"),
    ],
)
def test_lasting_faults_are_explained(remote, monkeypatch, gapwatch, fault, words):
    monkeypatch.setattr(cloud_storage, "TIMEOUT_SECONDS", 0.2 if fault is HANG else 8)
    monkeypatch.setattr(cloud_storage, "RETRY", cloud_storage.RETRY.with_timeout(0.1))
    remote.storage.always = fault
    assert words in gapwatch("silence", "add", "acme", "--for", "1h", "--reason", "x", code=3).err


def test_state_too_large_for_one_request_is_kept(remote):
    with open_store(remote.config) as held:
        held.db.execute("INSERT INTO failures (command, name, runs) VALUES ('check', zeroblob(9000000), 1)")
    with read_store(remote.config) as copy:
        assert copy.db.execute("SELECT length(name) FROM failures").fetchone() == (9_000_000,)


def test_the_probe_changes_nothing_and_finds_a_missing_permission(remote):
    count(remote.config)
    before = dict(remote.storage.objects)
    assert "0 open incidents" in probe_state(remote.config)
    assert remote.storage.objects == before
    remote.storage.faults.extend([None, Reply(status=403)])
    with pytest.raises(GapwatchError, match="objectUser"):
        probe_state(remote.config)
