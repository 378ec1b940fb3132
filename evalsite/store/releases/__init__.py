"""Storing releases, and what must outlast edits to evalsite.toml: restrictions and question ids."""
