"""Benchmarks: their interface, the kinds of question, the built-ins and the agent environments."""
