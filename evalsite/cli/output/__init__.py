"""Printing results, estimates and warnings."""
