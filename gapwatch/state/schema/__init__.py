"""The steps that build the state's schema. `migrations` runs them."""
