"""Copying rows between databases: merges, shards and the public database."""
