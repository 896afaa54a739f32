"""Server-side GTM's logs."""
