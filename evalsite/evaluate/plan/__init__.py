"""Planning a run: which models answer which questions, and what that will cost."""
