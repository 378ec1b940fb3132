"""Exporting: results as tables, as Every Eval Ever records, or as a public database."""
