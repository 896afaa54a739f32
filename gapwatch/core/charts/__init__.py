"""Charts of observed against expected counts, as pictures and as text."""
