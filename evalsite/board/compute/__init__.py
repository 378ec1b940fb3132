"""Computing scores, confidence intervals and ranks from gradebooks, with no database."""
