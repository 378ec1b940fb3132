"""The SQLite database results.db. No other package contains SQL."""
