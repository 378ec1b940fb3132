"""`refresh`: making the next edition (version) of a question set."""
