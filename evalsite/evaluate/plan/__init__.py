"""Planning a run: which models answer which questions, and what it will cost."""
