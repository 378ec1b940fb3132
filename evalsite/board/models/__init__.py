"""What a board shows about each model: its names, its facts and its training checkpoints."""
