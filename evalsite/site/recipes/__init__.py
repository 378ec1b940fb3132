"""Recipes: the configuration and commands with which a reader reproduces a result."""
