"""A shop's orders, from Shopify, a CSV or a table."""
