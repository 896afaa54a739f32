"""Watch the GA4 BigQuery export, alert when data goes missing, and recover the lost revenue."""

__version__ = "0.2.0"
