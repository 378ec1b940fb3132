"""Transcripts on the site: the pages of examples, and the browser of all answers."""
