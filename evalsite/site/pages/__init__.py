"""The pages of one release, and the data that their templates need."""
