"""The kinds of finding about data that arrives, but is wrong. Each also holds its standing rules for `audit`."""
