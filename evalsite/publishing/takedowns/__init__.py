"""Takedowns stay down: what a target records of them, and what a publish would put back."""
