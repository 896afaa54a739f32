"""Orders from Shopify's Admin API."""
