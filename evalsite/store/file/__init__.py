"""The SQLite file itself: connections, locks, backups and error messages."""
