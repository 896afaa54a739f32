"""Finding a loss that is confined to a segment, by its share of the visits."""
