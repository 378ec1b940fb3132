"""What runs in the transformers runner's own process. Nothing else imports torch."""
