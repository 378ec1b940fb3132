"""The built-in benchmarks, one to a Python file, and the suites, one to a TOML file.

The registry finds them by listing this folder. docs/development/contributing.md adds one.
"""
