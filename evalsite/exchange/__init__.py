"""Moving results into and out of a board: importing, exporting, merging and undoing."""

EXPORTS = "exports"  # the default folder for exports, inside the board's folder
