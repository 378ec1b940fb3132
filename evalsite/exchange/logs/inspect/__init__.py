"""The reader of Inspect's logs."""
