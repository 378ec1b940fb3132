"""Deciding when a stored reply is reused, and when the model is asked again."""
