"""Assigning GPUs to local models, and deciding when each is loaded."""
