"""The kinds of thing that can be wrong with a property, one module each."""
