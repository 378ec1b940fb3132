"""Building, checking and publishing a board's site."""
