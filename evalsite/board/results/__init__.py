"""Reading each model's current result from the database, and checking that it can be ranked."""
