"""Users' own questions, from a file or a data set. There is a class for each `kind`."""
