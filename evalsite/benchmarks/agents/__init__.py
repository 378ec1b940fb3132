"""Environments in which a model acts over several turns. Each is one `Environment`."""
