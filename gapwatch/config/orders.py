"""Where a property's orders come from."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from gapwatch.config.section import FilePath, OneOrMore, Secret, Section, TableId, ZoneName

SOURCES = ("csv", "shopify", "table")
SHOP = re.compile(r"(?:https?://)?(?:admin\.shopify\.com/store/)?([a-z0-9][a-z0-9-]*)(?:\.myshopify\.com)?(?:/.*)?")


def _shop_domain(text: str) -> str:
    """The shop's myshopify.com address. The token goes to this host, so no other will do."""
    if not (match := SHOP.fullmatch(text.lower())):
        raise ValueError("must be the shop's myshopify.com address, such as acme.myshopify.com")
    return f"{match[1]}.myshopify.com"


# A file's heading, or in a table a column or a dotted path.
ColumnPath = Annotated[str, Field(min_length=1)]
TABLE_PATH = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
Names = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], OneOrMore]
Currency = Annotated[str, Field(pattern="^[A-Za-z]{3}$"), AfterValidator(str.upper)]


class Shopify(Section):
    """A shop on Shopify's Admin API, and its credentials."""

    shop: Annotated[str, AfterValidator(_shop_domain)] = Field(description="Such as `acme.myshopify.com`.")
    token: Secret | None = Field(None, description="A static Admin API token.")
    client_id: str | None = Field(None, description="With `client_secret`, in place of `token`.")
    client_secret: Secret | None = Field(None, description="The app's client secret.")

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        if not self.has("client_id") == self.has("client_secret") != self.has("token"):
            raise ValueError("give either token, or both client_id and client_secret")
        return self


class Attributes(Section):
    """The names of the order attributes in which a shop keeps GA's identifiers."""

    client_id: Names = Field((), description="Attributes that hold the client ID or the `_ga` cookie.")
    session_id: Names = Field((), description="Attributes that hold the session ID or the session cookie.")


class Columns(Section):
    """Which column of an orders file or table holds each fact."""

    id: ColumnPath | None = Field(None, description="The shop's own ID for the order.")
    name: ColumnPath | None = Field(None, description="Such as `#1001`. This or `id` is required.")
    number: ColumnPath | None = Field(None, description="Such as 1001; by default, the digits of the name.")
    confirmation_number: ColumnPath | None = Field(None, description="Such as `XPAV284CT`.")
    checkout_token: ColumnPath | None = Field(None, description="For a tag that sends it as the transaction ID.")
    created_at: ColumnPath | None = Field(None, description="Required. When the order was placed.")
    cancelled_at: ColumnPath | None = Field(None, description="NULL unless the order was cancelled.")
    test: ColumnPath | None = Field(None, description="True for a test order.")
    status: ColumnPath | None = Field(None, description="Such as `paid`, `pending`, `failed` or `refunded`.")
    payment_method: ColumnPath | None = Field(None, description="Such as `Klarna`.")
    channel: ColumnPath | None = Field(None, description="The sales channel, such as `web` or `pos`.")
    currency: ColumnPath | None = Field(None, description="The currency of the amounts.")
    total: ColumnPath | None = Field(None, description="Required. With tax and shipping.")
    subtotal: ColumnPath | None = Field(None, description="The items, after discounts.")
    tax: ColumnPath | None = Field(None, description="The order's tax.")
    shipping: ColumnPath | None = Field(None, description="The price of shipping.")
    refunded: ColumnPath | None = Field(None, description="The sum of the order's refunds.")
    country: ColumnPath | None = Field(None, description="The billing country's two-letter code.")
    client_id: ColumnPath | None = Field(None, description="The GA client ID, or the `_ga` cookie.")
    session_id: ColumnPath | None = Field(None, description="The GA session ID, or the session cookie.")
    consent: ColumnPath | None = Field(None, description="`granted` or `denied`, or a BOOL.")
    attributes: ColumnPath | None = Field(None, description="An array of names and values, or JSON.")

    @property
    def mapping(self) -> dict[str, str]:
        return {fact: getattr(self, fact) for fact in type(self).model_fields if self.has(fact)}


class Orders(Section):
    """A property's `orders` section."""

    csv: FilePath | None = Field(None, description="Shopify's, WooCommerce's, Magento's, Stripe's or another export.")
    shopify: Shopify | None = Field(None, description="The Shopify Admin API.")
    table: TableId | None = Field(None, description="A BigQuery table of orders.")
    columns: Columns = Field(default_factory=Columns, description="For a `csv` or `table` with names of its own.")
    currency: Currency | None = Field(None, description="For a source that names none. By default, GA4's for a `csv`.")
    timezone: ZoneName | None = Field(None, description="The zone of times with no offset. By default the property's.")
    tracked: Names = Field((), description="Channels, statuses or payment methods whose orders the tag should see.")
    untracked: Names = Field((), description="Those whose orders it cannot see. `renewal` counts as a channel.")
    attributes: Attributes = Field(default_factory=Attributes, description="Tried before the known attribute names.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.require_one_of(*SOURCES)
        if self.has("columns") and self.has("shopify"):
            raise ValueError("columns goes with csv or table only")
        for fact, path in vars(self.columns).items() if self.has("table") else ():
            if isinstance(path, str) and not TABLE_PATH.fullmatch(path):
                raise ValueError(f"columns.{fact} must be a column's name, or a path such as money.gross")
        return self
