"""Why GA4 does not match the shop: faults in the tag, the losses, and the bridge."""

from collections.abc import Sequence
from dataclasses import dataclass

from gapwatch.core.time import Window
from gapwatch.ga4.export import Export
from gapwatch.reconcile.bridge import Bridge
from gapwatch.reconcile.earlier import earlier_purchases
from gapwatch.reconcile.losses import Losses, find_losses
from gapwatch.reconcile.run import Reconciliation
from gapwatch.reconcile.tag_faults import TagFault, find_tag_faults


@dataclass(frozen=True)
class Explanation:
    """What accounts for a reconciliation's figures."""

    faults: list[TagFault]
    losses: Losses
    bridge: Bridge


def explain(result: Reconciliation, export: Export, incidents: Sequence[Window]) -> Explanation:
    """`incidents` are the times at which `check` saw purchases being lost."""
    strays = [stray[0] for stray in result.matching.strays if stray[0].at in result.window]
    earlier = [] if result.error else earlier_purchases(export, strays, result.days_read[0])
    losses = find_losses(result.around, result.window, result.zone, incidents)
    return Explanation(find_tag_faults(result.matching, result.window), losses, Bridge(result, losses, earlier))
