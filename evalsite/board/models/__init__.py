"""What a board shows about each model: names, facts, settings and training checkpoints."""
