"""The database's tables, public views and triggers."""
