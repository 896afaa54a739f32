"""The config as people really type and save it."""

import pytest

from gapwatch.config.load import load
from gapwatch.core.errors import GapwatchError

SECRET = "xoxb-very-secret"
CLEAN = "properties:\n  - name: café\n    dataset: my-project.analytics_1\n    events: [purchase]\n"
ENTRY = "properties:\n  - name: a\n    path: x\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
MERGES = "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(41))


@pytest.fixture
def config(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "gapwatch.yaml").write_bytes(text.encode(encoding))
        return load(tmp_path / "gapwatch.yaml")

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN, "utf-16"),
        ("---\n" + CLEAN + "\n\nslack:\n", "utf-8"),
        (CLEAN.replace("[purchase]", "purchase"), "utf-8"),
        (CLEAN.replace("my-project.analytics_1", "'`my-project:analytics_1`'"), "utf-8"),
    ],
)
def test_other_spellings_give_the_same_config(config, text, encoding):
    assert config(text, encoding).properties == config(CLEAN).properties


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "there is nothing to watch"),
        ("- a\n", "expected `key: value` lines"),
        ("propertys: []\n", "unknown key 'propertys'. Did you mean 'properties'?"),
        (ENTRY + "    time_zone: UTC\n", "properties[a]: unknown key 'time_zone'. Did you mean 'timezone'?"),
        (ENTRY + "defaults: {event: [a]}\n", "defaults: unknown key 'event'. Did you mean 'events'?"),
        (ENTRY + "email: a@b.example\n", "unknown key 'email'. Give that service's Apprise URL under 'notify'."),
        (ENTRY + "colour: red\n", "unknown key 'colour'. The reference lists the keys"),
        (ENTRY + "slack: {url: x}\n", "unknown key 'url'. Did you mean 'webhook_url'?"),
        (ENTRY + "notify: [a@b.example]\n", "must be an Apprise URL"),
        (ENTRY + "    dataset: p.d\n", "exactly one of dataset or path"),
        (ENTRY + "    path: y\n", "line 4: a key is given twice"),
        (ENTRY + "  - {name: a, path: y}\n", "the name 'a' is used 2 times"),
        (ENTRY + "\tevents: [a]\n", "line 4"),
        (ENTRY + "    stale_after: 30\n", "such as 30m"),
        (ENTRY + "    events: page_view, purchase\n", "[page_view, purchase]"),
        (ENTRY + "    timezone: EST5\n", "is not a time zone"),
        ("properties:\n  - {name: a, dataset: analytics_1}\n", "PROJECT.DATASET"),
        ("properties:\n  name: a\n  path: x\n", "`- ` before each entry"),
        (ENTRY + "endpoints: {bigquery: 'http://127.0.0.1.example'}\n", "https://"),
        (ENTRY + f"slack: {{token:{SECRET}}}\n", "unknown key 'token:…'"),
        (ENTRY + f"slack: {{{SECRET}}}\n", "unknown key"),
        (ENTRY + f"slack: {{webhook_url: {SECRET}}}\n", "slack.webhook_url: must be an https:// URL"),
        (ENTRY + f"slack: {{token: '{SECRET}\n", "not valid YAML"),
        (ENTRY + "slack: {webhook_url: ${HOOK}}\n", '"${VAR}"'),
        (ENTRY + "state: " + "[" * 5000, "nested"),
        (BOMB, "too large"),
        (MERGES, "too large"),
        ("a: &a [*a]\n", "too large"),
        ("#" * 3_000_000, "over 2 MiB"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_one_or_two_lines_with_no_secret(gapwatch, tmp_path, text, says):
    (tmp_path / "gapwatch.yaml").write_text(text)
    error = gapwatch("check", code=2).err
    assert (says in error, SECRET in error, len(error.splitlines()) <= 2) == (True, False, True), error


def test_a_legacy_encoding_is_refused_rather_than_guessed(config):
    with pytest.raises(GapwatchError, match="Save it as UTF-8"):
        config(CLEAN, "cp1252")


def test_the_option_wins_over_the_variable_which_wins_over_the_default(gapwatch, monkeypatch):
    assert "no config at gapwatch.yaml" in gapwatch("check", code=2).err
    monkeypatch.setenv("GAPWATCH_CONFIG", "env.yaml")
    assert "no config at env.yaml" in gapwatch("check", code=2).err
    assert "no config at mine.yaml" in gapwatch("check", "-c", "mine.yaml", code=2).err


def test_defaults_apply_and_a_propertys_own_value_wins(config, tmp_path):
    text = "defaults: {events: [a], sensitivity: Low}\n" + ENTRY + "  - {name: b, path: y, events: [b]}\n"
    loaded = config(text + "tables: [{name: t, path: t.csv, time_column: at}]\n")
    assert [entry.events for entry in loaded.properties] == [("a",), ("b",)]
    assert {entry.sensitivity for entry in loaded.watched} == {"low"}
    assert (loaded.properties[0].path, loaded.state) == (tmp_path / "x", str(tmp_path / "gapwatch.db"))


def test_a_variable_works_in_any_value_and_fails_only_what_reads_it(config, monkeypatch):
    monkeypatch.setenv("YES", "true")
    monkeypatch.setenv("EVENT", "sign_up")
    monkeypatch.setenv("EMPTY", "")
    entry = config(
        ENTRY + "    ga4_api: ${YES}\n    events: ['${EVENT}', $5]\n    location: ${UNSET}\n    timezone: ${EMPTY}\n"
    ).properties[0]
    assert (entry.ga4_api, entry.events) == (True, ("sign_up", "$5"))
    for key, variable in (("location", "UNSET"), ("timezone", "EMPTY")):
        with pytest.raises(GapwatchError, match=variable):
            getattr(entry, key)
