"""The reader of EvalScope's output folders."""
