"""Reading and checking the answer keys in a question file, for each kind of question."""
