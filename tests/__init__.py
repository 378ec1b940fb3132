"""A package, or pytest would import tests/site as `site`, a module of the standard library."""
