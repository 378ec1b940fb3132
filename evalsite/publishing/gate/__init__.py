"""The gate: checks that a site leaks no secret, has no broken link and fits its host."""
