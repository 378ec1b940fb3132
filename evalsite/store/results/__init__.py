"""Writing and reading runs, replies, answers and grades."""
