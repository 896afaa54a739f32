"""GA4's BigQuery export and its APIs."""
