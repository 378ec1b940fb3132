"""Example transcripts, and the browser of all answers."""
