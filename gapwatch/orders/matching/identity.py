"""The ways in which a shop's tag may spell an order as a transaction ID."""

import re
from enum import StrEnum

from gapwatch.orders.order import Order

DRESSING = re.compile(r"^(#|gid://shopify/\w+/|0+(?=\d+$))(?=.)")


class IdFormat(StrEnum):
    """A way to write an order as a transaction ID.

    Where the purchases fit two formats equally well, the earlier one is taken.
    """

    ID = "id"
    NAME = "name"
    NUMBER = "number"
    NAME_WITHOUT_HASH = "name_without_hash"
    # 123 for 000000123, as a tag or GA4 has it after treating it as a number.
    NUMBER_WITHOUT_ZEROS = "number_without_zeros"
    GID = "gid"
    IDENTITY_GID = "identity_gid"
    CONFIRMATION_NUMBER = "confirmation_number"
    CHECKOUT_TOKEN = "checkout_token"
    AFFIXED = "affixed"

    def spell(self, order: Order) -> str | None:
        """The order's transaction ID in this format, or None when its source lacks the field."""
        return spellings(order).get(self)


# Every shop counts from 1001, so these alone do not prove that a purchase is this shop's.
SEQUENTIAL_FORMATS = frozenset(
    {IdFormat.NAME, IdFormat.NUMBER, IdFormat.NAME_WITHOUT_HASH, IdFormat.NUMBER_WITHOUT_ZEROS}
)


def spellings(order: Order) -> dict[IdFormat, str]:
    """The order's transaction ID in every format. Two formats may give the same text."""
    spelled = {IdFormat.NAME: order.name, IdFormat.NAME_WITHOUT_HASH: order.name.replace("#", "")}
    if order.id:
        spelled[IdFormat.ID] = order.id
    if order.id and order.is_shopify:
        spelled[IdFormat.GID] = f"gid://shopify/Order/{order.id}"
        spelled[IdFormat.IDENTITY_GID] = f"gid://shopify/OrderIdentity/{order.id}"
    if order.number:
        spelled[IdFormat.NUMBER] = order.number
        if order.number.startswith("0"):
            spelled[IdFormat.NUMBER_WITHOUT_ZEROS] = order.number.lstrip("0")
    if order.confirmation_number:
        spelled[IdFormat.CONFIRMATION_NUMBER] = order.confirmation_number
    if order.checkout_token:
        spelled[IdFormat.CHECKOUT_TOKEN] = order.checkout_token
    if order.affixed_id:
        spelled[IdFormat.AFFIXED] = order.affixed_id
    return spelled


def bare(transaction_id: str) -> str:
    """A transaction ID without the #, gid://… or zeros that one tag puts before it and another does not."""
    return DRESSING.sub("", transaction_id)


def formats_of(purchase_ids: tuple[str, ...], order: Order) -> set[IdFormat]:
    """The formats in which one of the IDs spells this order."""
    return {id_format for id_format, text in spellings(order).items() if text in purchase_ids}
