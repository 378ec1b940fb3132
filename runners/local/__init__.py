"""The runners for local weights, with their checkpoints, GPUs and engine processes."""
