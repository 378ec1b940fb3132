"""Finding, checking and identifying a local model's weights."""
