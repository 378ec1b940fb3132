"""Test runners whose source is sent into the sandbox. The host imports only `rewriting`.

Each import here slows down every test run, so the common path uses only built-in modules.
"""
