"""Orders from WooCommerce, Magento, Stripe, and a file with headings of its own."""

import re

import pytest

from tests.fakes.events import purchase

# Each has orders 101 to 103, which GA4 has; 104, which it lacks; and 105, which was never paid.
WOOCOMMERCE = """\
Date,Order #,N. Revenue (formatted),Status,Customer,Customer type,Product(s),Items sold,Coupon(s),Net Sales,Attribution
2026-09-01 18:00:00,101,-€10.00,completed,A Buyer,new,1× Mug,-1,,-10,Direct
2026-09-01 15:00:00,105,€55.00,failed,A Buyer,new,1× Mug,1,,50,Direct
2026-09-01 14:00:00,104,"€1,045.00",processing,A Buyer,new,1× Mug,1,,1040,Organic: Google
2026-09-01 13:00:00,103,€35.00,completed,A Buyer,new,1× Mug,1,,30,Referral: Amazon.de
2026-09-01 12:00:00,102,€25.00,completed,A Buyer,new,1× Mug,1,,20,Direct
2026-09-01 11:00:00,101,€15.00 €5.00,completed,A Buyer,new,1× Mug,1,,10,Direct
"""
WOOCOMMERCE_EXTENSION = """\
order_id,order_number,order_date,status,shipping_total,tax_total,order_total,order_currency,payment_method
1,101,2026-09-01 11:00:00,completed,5.00,0.00,15.00,EUR,stripe
2,102,2026-09-01 12:00:00,completed,5.00,0.00,25.00,EUR,stripe
3,103,2026-09-01 13:00:00,wc-completed,5.00,0.00,35.00,EUR,stripe
4,104,2026-09-01 14:00:00,processing,5.00,0.00,1045.00,EUR,stripe
5,105,2026-09-01 15:00:00,failed,5.00,0.00,55.00,EUR,stripe
"""
MAGENTO = """\
ID,"Purchase Point","Purchase Date","Grand Total (Base)","Grand Total (Purchased)",Status,Subtotal,"Payment Method"
000000101,"Main Website","Sep 1, 2026 11:00:00 AM",15.0000,15.0000,Complete,10.0000,checkmo
000000102,"Main Website","Sep 1, 2026 12:00:00 PM",25.0000,25.0000,Complete,20.0000,checkmo
000000103,"Main Website","Sep 1, 2026 1:00:00 PM",35.0000,35.0000,Complete,30.0000,checkmo
000000104,"Main Website","Sep 1, 2026 2:00:00 PM",1045.0000,1045.0000,Processing,1040.0000,checkmo
000000105,"Main Website","Sep 1, 2026 3:00:00 PM",55.0000,55.0000,"Pending Payment",50.0000,paypal_express
"""
STRIPE = """\
id,Created date (UTC),Amount,Amount Refunded,Currency,Description,Status,order_id (metadata)
ch_5,2026-09-01 13:00:00,55.00,0.00,eur,,Failed,105
,2026-09-01 12:30:00,99.00,,eur,,requires_payment_method,
ch_4,2026-09-01 12:00:00,1045.00,0.00,eur,,Paid,104
ch_3,2026-09-01 11:00:00,35.00,0.00,eur,,Paid,103
ch_2,2026-09-01 10:00:00,25.00,0.00,eur,,Paid,102
ch_1,2026-09-01 09:00:00,15.00,0.00,eur,,Paid,101
"""
OWN = """\
Bestellung;Zeit;Summe;Stand;Zahlart
101;2026-09-01 11:00;15,00;paid;Karte
102;2026-09-01 12:00;25,00;paid;Karte
103;2026-09-01 13:00;35,00;paid;Karte
104;2026-09-01 14:00;1.045,00;paid;Karte
105;2026-09-01 15:00;55,00;failed;Karte
"""
COLUMNS = {"name": "Bestellung", "created_at": "Zeit", "total": "Summe", "status": "Stand", "payment_method": "Zahlart"}
FILES = {
    "WooCommerce": (WOOCOMMERCE, {}, "{}"),
    "a WooCommerce extension": (WOOCOMMERCE_EXTENSION, {}, "{}"),
    "Magento": (MAGENTO, {}, "{:09}"),
    "Magento, with a tag that drops the zeros": (MAGENTO, {}, "{}"),
    "Stripe": (STRIPE, {}, "{}"),
    "Stripe, with numbers saved as 101.0": (re.sub(r",(10\d)\n", r",\1.0\n", STRIPE), {}, "{}"),
    "headings of its own": (OWN, {"columns": COLUMNS}, "{}"),
}


@pytest.fixture
def shop_with(shop, tmp_path):
    def write(text, keys=None, spelling="{}", timezone="Europe/Berlin"):
        (tmp_path / "orders.csv").write_text(text)
        sent = [
            purchase(f"2026-09-01T{8 + n:02}:00:09Z", spelling.format(100 + n), 10.0 * n + 5, "EUR") for n in (1, 2, 3)
        ]
        return shop({"csv": "orders.csv"} | (keys or {}), sent, timezone=timezone)

    return write


@pytest.mark.parametrize("name", FILES)
def test_each_export_is_read(shop_with, reconcile, name):
    ran = reconcile(shop_with(*FILES[name]))
    assert [(order["created_at"][11:16], order["status"], order["reason_code"]) for order in ran.json["orders"]] == [
        *((f"{hour:02}:00", "tracked", None) for hour in (9, 10, 11)),
        ("12:00", "missing", None),
        ("13:00", "excluded", "unpaid"),
    ]
    assert (ran.json["missing"]["revenue"], ran.err) == ({"EUR": "1045.00"}, "")
    assert ran.json["bridge"]["EUR"]["refunds"]["shop"] == ("10.00" if name == "WooCommerce" else "0.00")


def test_recovered_rows_are_not_labelled_shopify_and_follow_the_tags_zeros(shop_with, configure, gapwatch):
    configure(properties=[shop_with(MAGENTO, spelling="{:09}")])
    ran = gapwatch("recover", "acme", "--from", "2026-09-01", "--to", "2026-09-02", "--format", "json", code=0)
    assert [(row["transaction_id"], row["source"]) for row in ran.json["purchases"]][-1] == ("000000104", "orders")


def test_a_file_in_another_zone_than_the_propertys(shop_with, reconcile):
    guessed = reconcile(shop_with(MAGENTO, timezone="UTC"))
    assert "to be 2 h ahead of UTC" in guessed.err
    told = reconcile(shop_with(MAGENTO, {"timezone": "Europe/Berlin"}, timezone="UTC"))
    assert (told.json["orders"], told.err) == (guessed.json["orders"], "")


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (OWN, {}, "orders.columns"),
        (OWN, {"columns": COLUMNS | {"total": "Betrag"}}, "Betrag"),
        (OWN + "104;2026-09-01 14:00;7,00;paid;Karte\n", {"columns": COLUMNS}, "each order's whole total"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(shop_with, reconcile, text, keys, message):
    assert message in reconcile(shop_with(text, keys), code=2).err
