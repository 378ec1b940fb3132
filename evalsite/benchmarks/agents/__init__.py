"""Agent environments, in which a model acts over several turns. builtin/ has their benchmarks."""
