"""Importing: other tools' logs and tables of scores are found, checked and stored."""
