"""Reading users' question files into questions."""
