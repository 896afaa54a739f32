"""The measures of visits that several kinds share. Rows with no user cannot be told apart, so they are left out."""

from gapwatch.core import terms
from gapwatch.core.measure import Grain, Measure
from gapwatch.core.tally import Rows, Tally

HAS_USER = "COUNT(user_pseudo_id) > 0"
IS_ACTIVE = f"{HAS_USER} AND COUNTIF({terms.IS_ACTION}) > 0"
# The visits that did more than load a page, which a bot's seldom do.
ACTIVE = Measure("active", f"IF({IS_ACTIVE}, 1, 0)", Grain.VISIT)
# For each event name, the visits that have it.
WITH_USER = Measure("with_user", f"IF({HAS_USER}, 1, 0)", Grain.VISIT_AND_EVENT)
VISITORS = Tally("visitors", Rows.VISITORS)
