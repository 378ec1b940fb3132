"""Deciding which models, benchmarks and texts are public."""
