"""From log entries to events."""

import base64
import json
from decimal import Decimal
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapwatch.core.errors import UsageError
from gapwatch.core.time import DAY, Window, to_micros
from gapwatch.orders.order import Campaign, Consent, Item
from gapwatch.recover.shadow.events import event_rows
from gapwatch.sgtm import wire
from gapwatch.sgtm.entries import request_of
from gapwatch.sgtm.hit_reader import HitReader
from tests.fakes.sgtm import (
    CLIENT_ID,
    MEASUREMENT_ID,
    START,
    app_engine_entry,
    hit,
    logger_entry,
    minute,
    purchase_hit,
    request_entry,
    write_log,
)

BATCH = "en=page_view&dl=https%3A%2F%2Fshop.example%2Fa\r\nen=add_to_cart&pr1=idMUG~qt2&epn.value=8\r\n"
EVENT_DATA = {
    "event_name": "purchase",
    "x-ga-measurement_id": MEASUREMENT_ID,
    "client_id": "9.9",
    "ga_session_id": 17.0,
    "transaction_id": 1001,
    "value": 40.5,
    "currency": "EUR",
    "items": [{"item_id": "A~1", "price": 40.5, "quantity": 1}],
    "user_data": {"email": "buyer@example.com"},
}


@pytest.fixture
def read(read_logs, tmp_path):
    return lambda *entries, **settings: read_logs({"file": write_log(tmp_path / "log.json", entries)}, **settings)


def decoded(url):
    return wire.decode(wire.find_hit(url)[1], to_micros(START), 0)


def test_a_purchase_is_decoded_with_its_items():
    items = {"pr1": "idSKU~~1~nmTee & Mug +~brAcme~vagreen~caApparel~pr10.01~qt3~k0size~v0L", "pr2": "nmÉcharpe~~~pr5"}
    url = purchase_hit("#1001", "35.030000000000006", epn_tax="2", ep_shipping="5.5", cu="eur", gcs="G111", **items)
    purchase = decoded(url).as_purchase()
    assert (purchase.transaction_ids, purchase.currency, purchase.consent) == (("#1001",), "EUR", Consent.GRANTED)
    assert list(map(str, (purchase.value, purchase.tax, purchase.shipping))) == ["35.03", "2.00", "5.50"]
    assert (purchase.at, purchase.client_id, purchase.session_id) == (START, CLIENT_ID, "1788270000")
    assert purchase.items == (
        Item("SKU~1", "Tee & Mug +", 3, Decimal("10.01"), "green", "Acme", "Apparel"),
        Item(None, "Écharpe~", 1, Decimal(5)),
    )


def test_either_prefix_will_do_for_the_id_and_the_value():
    purchase = decoded(hit("purchase", epn_transaction_id=9007199254740993, ep_value="12.5")).as_purchase()
    assert (purchase.transaction_ids, purchase.value) == (("9007199254740993",), Decimal("12.5"))


@pytest.mark.parametrize("value", ["NaN", "Infinity", "1e999999", "", "$40", "undefined"])
def test_what_is_not_an_amount_is_no_value(value):
    assert decoded(purchase_hit("undefined", value, pr1=f"idA~qt{value}")).as_purchase().value is None


@pytest.mark.parametrize(
    ("fields", "consent"),
    [
        ({"gcs": "G100"}, Consent.DENIED),
        ({"gcs": "G110"}, Consent.DENIED),
        ({"gcs": "G101"}, Consent.GRANTED),
        ({"gcs": "G1--"}, Consent.UNKNOWN),
        ({"gcd": "13t3q3t2t5l1"}, Consent.DENIED),
        ({"gcd": "13p3r3p2p5l1"}, Consent.GRANTED),
        ({"gcd": "13l3l3l2l1"}, Consent.UNKNOWN),
        ({"gcd": "13e3e3e2e5"}, Consent.UNKNOWN),
        ({}, Consent.UNKNOWN),
    ],
)
def test_a_refusal_leaves_nothing_that_ties_the_event_to_a_visitor(fields, consent):
    event = decoded(hit(dl="https://shop.example/?utm_source=news&utm_medium=email", **fields))
    known = (CLIENT_ID, "1788270000", Campaign("news", "email"))
    assert event.consent is consent
    assert (event.client_id, event.session_id, event.campaign) == ((None,) * 3 if consent is Consent.DENIED else known)


def test_only_allow_listed_parameters_are_kept():
    private = dict.fromkeys(("ep.user_data.email", "ep.note", "up.name", "uid", "dt"), "buyer@example.com")
    page = "https://shop.example/thanks?email=buyer@example.com#buyer@example.com"
    event = decoded(hit(dl=page, dr=page, ep_coupon="TEN", **private))
    assert event.params == {"coupon": "TEN"} | dict.fromkeys(("page_location", "page_referrer"), page.partition("?")[0])
    assert "buyer" not in repr(event)


def test_hits_are_known_by_their_query_whatever_the_path(read):
    hidden = base64.b64encode(hit("scroll", dt="???>>>").partition(".com")[2].encode()).decode()
    events, traffic = read(
        request_entry(minute(1), hit().replace("/g/collect", "/metrics/ag/g/c")),
        request_entry(minute(2), f"https://sgtm.example.com/x7?k3={quote(hidden, safe='')}"),
        app_engine_entry(minute(3), hit("login")),
        request_entry(minute(4), f"https://sgtm.example.com/gtag/js?id={MEASUREMENT_ID}"),
        request_entry(minute(5), hit(), method="OPTIONS"),
        request_entry(minute(60), hit()),
    )
    assert ([event.name for event in events], traffic.hits) == (["login", "scroll", "page_view"], 3)


def test_a_hit_that_two_logs_have_is_one_and_other_properties_are_ignored(read):
    url = purchase_hit("1001", 40)
    twice = request_entry(minute(1), url, status=503)
    events, traffic = read(
        twice,
        twice,
        request_entry(minute(1, -0.02), url, status=502, resource="http_load_balancer"),
        request_entry(minute(2), purchase_hit("1002", 40, tid="G-OTHER")),
        request_entry(minute(3), hit()),
    )
    assert [event.params.get("transaction_id") for event in events] == [None, "1001"]
    assert (traffic.hits, traffic.server_errors, traffic.error_share, traffic.ignored) == (2, 1, 0.5, 1)


def test_with_no_measurement_id_set_the_logs_must_be_of_one_property(read):
    entries = [request_entry(minute(1), hit()), request_entry(minute(2), hit(tid="AW-123"))]
    assert len(read(*entries, measurement_id=None)[0]) == 1
    with pytest.raises(UsageError, match="Set the property's measurement_id"):
        read(*entries, request_entry(minute(3), hit(tid="G-OTHER")), measurement_id=None)


def test_hits_whose_events_were_in_the_body_are_counted_and_reported(read):
    batch = hit(None)
    events, traffic = read(
        request_entry(minute(1), batch, method="POST"),
        request_entry(minute(1), batch, method="POST", resource="http_load_balancer"),
        request_entry(minute(2), hit(None, cu="USD"), method="POST"),
        request_entry(minute(3), hit("scroll"), method="POST"),
    )
    assert ([event.name for event in events], traffic.hits, traffic.hidden) == (["scroll"], 3, 2)
    assert any("could not show the events of 2 hits out of the 3 read" in warning.text for warning in traffic.warnings)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("lag", [-1, 1])
def test_a_logger_tag_shows_the_body_once_though_it_ran_for_each_event(read, as_text, lag):
    url = hit(None, dl="https://shop.example/")
    logged = [logger_entry(minute(1, lag + n / 10), url, BATCH, {"event_name": "x"}, as_text) for n in range(2)]
    events, traffic = read(request_entry(minute(1), url, method="POST"), *logged)
    assert [(event.name, event.params["page_location"], event.client_id) for event in events] == [
        ("page_view", "https://shop.example/a", CLIENT_ID),
        ("add_to_cart", "https://shop.example/", CLIENT_ID),
    ]
    assert (traffic.hits, traffic.hidden, events[1].items[0].quantity) == (1, 0, 2)
    assert events[0].key != events[1].key


@pytest.mark.parametrize("url", [None, hit(None)])
def test_a_logger_tags_parsed_event_will_do_without_the_body(read, url):
    logged = logger_entry(minute(1), url, event=EVENT_DATA)
    outgoing = logger_entry(minute(2), purchase_hit("1002", 1), kind="Request")
    others = logger_entry(minute(3), event=EVENT_DATA | {"x-ga-measurement_id": "G-OTHER"})
    (event,), traffic = read(logged, logged, outgoing, others)
    assert (event.client_id, event.session_id, event.items[0].id, traffic.hidden) == ("9.9", "17", "A~1", 0)
    assert event.params == {"transaction_id": "1001", "value": Decimal("40.5"), "currency": "EUR"}


NAMES = st.text(st.characters(codec="utf-8"), min_size=1, max_size=20)


@given(NAMES, NAMES)
def test_any_items_text_survives_the_wire(item_id, name):
    item = decoded(hit(pr1="~".join(text.replace("~", "~~") for text in (f"id{item_id}", f"nm{name}")))).items[0]
    assert (item.id, item.name) == (item_id, name)


SCRAPS = [
    "&en=",
    "&pr1=",
    "~",
    "qt",
    "&epn.value=",
    "9" * 19,
    "&sid=",
    "&dl=",
    "utm_source=",
    "%",
    "%3F",
    "\ud800",
    "\n",
]
NOISE = st.lists(st.sampled_from(SCRAPS) | st.text(max_size=4), max_size=25).map("".join)
QUERIES = NOISE | NOISE.map(lambda noise: hit() + noise)
KEYS = "httpRequest requestUrl status protoPayload resource jsonPayload textPayload RequestUrl RequestBody Type"
JUNK = st.recursive(
    st.none() | st.integers() | st.floats() | QUERIES,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "EventData", *EVENT_DATA]), inner, max_size=5)
    ),
    max_leaves=10,
)
ENTRIES = st.one_of(
    st.dictionaries(st.sampled_from([*KEYS.split(), "timestamp"]), JUNK),
    st.builds(request_entry, st.just(START), QUERIES),
    st.builds(logger_entry, st.just(START), st.just(hit(None)), NOISE, JUNK),
    st.builds(logger_entry, st.just(START), event=st.fixed_dictionaries(dict.fromkeys(EVENT_DATA, JUNK))),
)


@given(st.lists(ENTRIES, max_size=4))
def test_any_entry_gives_rows_that_can_be_stored_or_none(entries):
    requests = filter(None, (request_of({"timestamp": START.isoformat()} | entry) for entry in entries))
    reader = HitReader(Window(START, START + DAY), MEASUREMENT_ID)
    for row in event_rows(reader.read(requests), START.tzinfo):
        json.dumps(row, allow_nan=False, ensure_ascii=False).encode()
        numbers = [item["quantity"] for item in row["items"]] + [row["hit_key"]]
        numbers += [param["value"].get("int_value", 0) for param in row["event_params"]]
        assert all(abs(number) < 2**63 for number in numbers)
    assert 0 <= reader.traffic.hidden <= reader.traffic.hits <= len(entries)
