"""Setting a board up and checking it: `init`, `demo` and `doctor`."""
