"""Submissions: one model's replies in a file, which another board checks and grades."""
