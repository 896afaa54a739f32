"""Finding the stretches of a sequence in which the evidence for something piles up."""

import math
from collections.abc import Sequence

# One sequence in this many may show a stretch by chance.
ODDS_AGAINST_CHANCE = 100


def find_stretches(weights: Sequence[float]) -> list[range]:
    """The stretches whose weights add up to more than chance would give anywhere in a sequence this long.

    Each weight is a log-likelihood ratio: above zero for an element that speaks for a stretch.
    """
    threshold = math.log(ODDS_AGAINST_CHANCE * max(len(weights), 1))
    stretches = []
    start = end = 0
    total = peak = 0.0
    for index, weight in enumerate([*weights, -math.inf]):
        total += weight
        if total > peak:
            peak, end = total, index + 1
        elif total <= 0 or total <= peak - threshold:
            if peak >= threshold:
                stretches.append(range(start, end))
            start, total, peak = index + 1, 0.0, 0.0
    return stretches
