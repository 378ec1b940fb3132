"""Agent environments, in which a model acts over several turns.

Their benchmarks are in builtin/.
"""
