"""The SQLite file itself: connections, locks and error messages."""
