"""`gapwatch fill`: sending GA4 the orders that its tag missed."""
