"""`build` and `serve`: making the site from the database, and showing it locally."""
