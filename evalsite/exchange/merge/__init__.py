"""`merge` and `split`: joining databases, and dividing one among machines."""
