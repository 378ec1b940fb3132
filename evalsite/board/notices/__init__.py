"""Notices in evalsite.toml: which releases, results and questions each one applies to."""
