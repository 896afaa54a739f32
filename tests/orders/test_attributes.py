import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gapwatch.orders.attributes import AttributeReader, Visitor
from gapwatch.orders.order import Campaign, Consent

COOKIE, CLIENT, SESSION = "GA1.1.503.1655484192", "503.1655484192", "1772111040"
OLD_SESSION, NEW_SESSION = f"GS1.1.{SESSION}.1.1.1772111999.0.0.0", f"GS2.1.s{SESSION}$o2$g1$t0$j60$l0$h0"
OTHER_SESSION = "GS2.1.s1700000000$o1"


def read(attributes, **options):
    return AttributeReader(**{"measurement_id": "G-ABC123"} | options).read(attributes.items())


def elevar(**storage):
    return {"_elevar_visitor_info": json.dumps({"session_id": "9", "consent_v2": {"analytics_storage": storage}})}


@pytest.mark.parametrize(
    "attributes",
    [
        {"ga_client_id": CLIENT, "ga_session_id": SESSION},
        {"_GA_Client_ID": f'"{COOKIE}"', "_ga_session_id": OLD_SESSION},
        {"_elevar__ga": COOKIE, "_elevar__ga_OTHER1": OTHER_SESSION, "_elevar__ga_ABC123": NEW_SESSION},
        {"ga_client_id": "undefined", "_elevar__ga": COOKIE, "_elevar__ga_ABC123": NEW_SESSION.replace("$", "%24")},
        {"_google-clientID": CLIENT, "_ga4session-clientID": SESSION},
        {"azfy_cookies": json.dumps([f"ga:{COOKIE}", None, f"ga_OTHER1:{OTHER_SESSION}", f"ga_ABC123:{NEW_SESSION}"])},
        {"azfy_cookies": f"fbp:fb.1.2,ga:{COOKIE},,ga_ABC123:{OLD_SESSION}"},
        {"azfy_cookies_atr": json.dumps({"ga": COOKIE, "ga_ABC123": NEW_SESSION})},
    ],
)
def test_the_known_forms(attributes):
    assert read(attributes) == Visitor(CLIENT, SESSION)


def test_configured_names_come_first():
    attributes = {"ga_client_id": "1.1", "CID": COOKIE, "sid": SESSION}
    assert read(attributes, client_names=["cid"], session_names=["sid"]) == Visitor(CLIENT, SESSION)


def test_another_propertys_session_is_never_taken():
    one = {"_elevar__ga_OTHER1": NEW_SESSION}
    assert read(one).session_id is None
    assert read(one, measurement_id=None).session_id == SESSION
    assert read(one | {"_elevar__ga_OTHER2": OTHER_SESSION}, measurement_id=None).session_id is None


@pytest.mark.parametrize(
    ("attributes", "consent"),
    [
        ({"analytics_consent": "Granted"}, Consent.GRANTED),
        ({"analytics_consent": "denied"}, Consent.DENIED),
        ({"analytics_consent": "perhaps"}, Consent.UNCLEAR),
        ({"analytics_consent": "opt-out"}, Consent.DENIED),
        ({"analytics_consent": "Reject"}, Consent.DENIED),
        (elevar(default=False, update=True), Consent.GRANTED),
        (elevar(default=True, update=False), Consent.DENIED),
        (elevar(default=False), Consent.DENIED),
        (elevar(default=True), Consent.UNKNOWN),
        ({name: value.replace('"', "&quot;") for name, value in elevar(update=False).items()}, Consent.DENIED),
        ({name: json.dumps(value) for name, value in elevar(update=False).items()}, Consent.DENIED),
        (elevar(update=False) | {"analytics_consent": "granted"}, Consent.DENIED),
        ({"azfy_consent": "true"}, Consent.UNKNOWN),
        ({"azfy_consent": "false"}, Consent.DENIED),
        ({"_elevar_visitor_info": "[" * 5000}, Consent.UNKNOWN),
    ],
)
def test_consent(attributes, consent):
    visitor = read(attributes | {"ga_client_id": CLIENT})
    assert (visitor.consent, visitor.client_id) == (
        consent,
        None if consent in (Consent.DENIED, Consent.UNCLEAR) else CLIENT,
    )


def test_a_configured_consent_attribute_grants_but_any_refusal_wins():
    assert read({"cookies": "granted"}, consent_name="cookies").consent is Consent.GRANTED
    assert read({"analytics_consent": "granted"}, consent_name="cookies").consent is Consent.UNKNOWN
    assert read({"cookies": "granted", "analytics_consent": "denied"}, consent_name="cookies").consent is Consent.DENIED


def test_campaigns():
    assert read({"utm_source": "news", "UTM_Medium": "email"}).campaign == Campaign("news", "email")
    assert read({"_elevar_visitor_info": '{"utm_campaign": "fall", "utm_source": 1}'}).campaign == Campaign(name="fall")


NAMES = ["ga_client_id", "ga_session_id", "_elevar_visitor_info", "_elevar__ga_ABC123", "azfy_cookies", "utm_source"]
PIECES = [COOKIE, NEW_SESSION, "GS1.1.", "ga:", "a@b.c", '{"consent_v2":', "&quot;", *'"[]{}:$%.\n\\1é']


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(NAMES), st.lists(st.sampled_from(PIECES), max_size=6).map("".join)))
def test_any_value_gives_well_formed_ids_or_none(attributes):
    visitor = read(attributes)
    assert visitor.session_id is None or visitor.session_id.isdecimal()
    assert not set(visitor.client_id or "") & set('@"\n ')
