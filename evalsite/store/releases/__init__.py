"""Storing releases, and what must outlast the configuration: restrictions and question ids."""
