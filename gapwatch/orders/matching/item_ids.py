"""The item IDs that a shop's tag sends, which need not be the shop's SKUs."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from gapwatch.orders.matching.visibility import words_of
from gapwatch.orders.order import Item

# Google's own Shopify tag sends IDs such as shopify_US_123_456.
GOOGLES_PREFIX = "shopify_"


class ItemIds:
    """Gives an order's items the IDs that the tag's purchases have for the same products."""

    def __init__(self, sent: Iterable[Item], ordered: Iterable[Item]) -> None:
        """Learn from the items of the tag's own purchases, `sent`, and from some orders' items."""
        self._ids: set[str] = set()
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for item in set(sent):
            if item.id:
                self._ids.add(item.id)
                self._by_name[_full_name(item)].add(item.id)
        votes = [item.id in self._ids for item in set(ordered) if item.id in self._ids or self._known_id(item)]
        votes = votes or [not text.startswith(GOOGLES_PREFIX) for text in self._ids]
        self._sends_skus = 2 * sum(votes) >= len(votes)

    def as_sent(self, item: Item) -> Item:
        """The item as the tag would send it. Where its ID is not known it has none: the SKU would split its reports."""
        if self._sends_skus or item.id in self._ids or not item.name:
            return item
        return replace(item, id=self._known_id(item))

    def _known_id(self, item: Item) -> str | None:
        ids = self._by_name.get(_full_name(item), ())
        return next(iter(ids)) if len(ids) == 1 else None


def _full_name(item: Item) -> str:
    """A product's name with its variant. Some sources keep the two apart, and some write "Mug - Large"."""
    name, variant = words_of(item.name or ""), words_of(item.variant or "").removeprefix("default title")
    return name if name.endswith(variant) else f"{name} {variant}"
