"""Reusing stored replies, also across renames and equivalent settings."""
