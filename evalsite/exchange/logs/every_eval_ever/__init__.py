"""The reader of Every Eval Ever records."""
