"""Loading questions: from users' files, pinned downloads and the Hugging Face Hub."""
