"""Benchmarks and runners from outside evalsite: finding them, and checking what they do."""
