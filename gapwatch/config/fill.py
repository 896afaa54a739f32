"""The settings of `fill`, which sends missed orders to GA4."""

from enum import StrEnum
from typing import Annotated

from pydantic import AfterValidator, Field

from gapwatch.config.orders import Names
from gapwatch.config.section import AnyCase, OneOrMore, Secret, Section

IN_APP_CHANNELS = (
    "ChatGPT",
    "Copilot",
    "Gemini",
    "Google AI Mode",
    "Perplexity",
    "Facebook",
    "Instagram",
    "Pinterest",
    "Snapchat",
    "TikTok",
    "YouTube",
)


class Renewals(StrEnum):
    """Whether a subscription's renewals are sent, and as which user."""

    SEPARATE_USER = "separate_user"
    FIRST_CUSTOMER = "first_customer"
    OFF = "off"


def _country_code(text: str) -> str:
    if not (len(text) == 2 and text.isascii() and text.isalpha()):
        raise ValueError("must be a two-letter country code, such as CA")
    return text.upper()


class Fill(Section):
    """A property's `fill` section."""

    api_secret: Secret = Field(description="The data stream's Measurement Protocol secret.")
    consent_attribute: str = Field("analytics_consent", description="The order attribute holding granted or denied.")
    consent_countries: Annotated[tuple[Annotated[str, AfterValidator(_country_code)], ...], OneOrMore] = Field(
        (), description="Countries whose orders need a consent record, beside the EEA, the UK and Switzerland."
    )
    in_app_channels: Names = Field(
        IN_APP_CHANNELS, description="The AI assistants and social apps whose checkouts are sent; `[]` for none."
    )
    channels: Names = Field((), description="Channels to send though no tag sees them, by name, such as `pos`.")
    renewals: Annotated[Renewals, AnyCase] = Field(
        Renewals.SEPARATE_USER,
        description="Send subscription renewals as `separate_user` or `first_customer`; or `off`.",
    )
    refunds: bool = Field(False, description="Send refunds, as `refund` events.")
    cancellations: bool = Field(False, description="Send cancellations, as `refund` events.")
    development_store: bool = Field(False, description="Only validate events, whatever the shop's plan is.")
    pause_after_doubles: int = Field(3, ge=1, description="Pause when at least this many sends were counted twice...")
    pause_above_percent: float = Field(5, ge=0, lt=100, description="...and they are over this share of those checked.")
    metafield: bool = Field(False, description="Write each order's answer to its `gapwatch.ga4_status` metafield.")
