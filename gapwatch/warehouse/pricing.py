"""BigQuery's on-demand billing rules."""

MIB = 2**20
TIB = 2**40
MINIMUM_BYTES_PER_TABLE = 10 * MIB
# The list price in the US. It varies by region, and each account's first TiB a month is free.
USD_PER_TIB = 6.25


def bytes_billed(bytes_processed: int, tables: int) -> int:
    """The bytes that a query bills: rounded up to a MiB, with a minimum for each table that it names."""
    return max(-(-bytes_processed // MIB) * MIB, tables * MINIMUM_BYTES_PER_TABLE)


def cost_usd(billed_bytes: float) -> float:
    """The cost in dollars at the list price, before the free tier."""
    return billed_bytes / TIB * USD_PER_TIB
