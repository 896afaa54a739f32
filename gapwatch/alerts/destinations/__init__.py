"""The places that an alert can go, one module each."""
