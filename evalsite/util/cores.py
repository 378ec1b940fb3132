import os


def usable_cores() -> int:
    """How many CPU cores this process may use. A cluster's job gets only some of its machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
