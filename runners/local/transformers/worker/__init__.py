"""The code of the transformers runner's worker process. Nothing else imports torch."""
