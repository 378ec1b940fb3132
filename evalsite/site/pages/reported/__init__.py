"""The page of reported figures: scores from papers and from other tools' logs."""
