"""The log of commands that changed the results, and undoing them."""
