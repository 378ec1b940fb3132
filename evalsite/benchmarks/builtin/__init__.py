"""The built-in benchmarks, one to a file."""
