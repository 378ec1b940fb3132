"""Leaderboard tables: their columns, views and summary sentences."""
