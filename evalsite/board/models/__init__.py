"""What a board shows about each model: names, size and other details, training checkpoints."""
