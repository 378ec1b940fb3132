"""Tool calls of local models: writing them into prompts, and reading them from replies."""
