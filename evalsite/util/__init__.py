"""General helpers that know nothing of benchmarks or scores."""
