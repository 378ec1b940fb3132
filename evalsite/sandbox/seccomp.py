"""Seccomp filters for the system calls that namespaces and resource limits leave open."""

import errno
import struct
from functools import cache

# How the kernel names each processor's calling convention. The numbers below are in this order.
MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}

_ABSENT = {
    # The user's kernel keyring is inherited.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # These hold memory that shows in no process and no folder.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # These would read or take over a process that judges, or that reports the exit status.
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "pidfd_getfd": (438, 438),
    # A filter cannot see what these are asked to do. The C library falls back to `clone`.
    "clone3": (435, 435),
    "io_uring_setup": (425, 425),
    # Large parts of the kernel that no solution needs.
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "syslog": (103, 116),
}
_CLONE, _UNSHARE, _SOCKET = (56, 220), (272, 97), (41, 198)
_CHANGES_OF_OWNER = {"x86_64": (92, 93, 94, 260), "aarch64": (54, 55)}
_NEW_USER_NAMESPACE = 0x10000000
# Unix, IPv4, IPv6 and netlink. Others, such as vsock, reach past a network namespace.
_SOCKET_FAMILIES = (1, 2, 10, 16)
_X32_CALLS = 0x40000000

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _CONVENTION, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000


def _step(operation: int, value: int, skip_if_so: int = 0, skip_if_not: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_so, skip_if_not, value)


def _when(test: int, value: int, *steps: bytes) -> list[bytes]:
    return [_step(test, value, skip_if_not=len(steps)), *steps]


@cache
def call_filter(machine: str) -> bytes:
    """The sandbox's seccomp filter for this CPU architecture, as a classic BPF program."""
    column = list(MACHINES).index(machine)
    allow, load_argument = _step(_RETURN, _ALLOW), _step(_LOAD, _FIRST_ARGUMENT)
    absent, forbidden, unsupported = (
        _step(_RETURN, _FAIL_WITH | code)
        for code in (errno.ENOSYS, errno.EPERM, errno.EAFNOSUPPORT)
    )
    steps = [_step(_LOAD, _CONVENTION), _step(_IF_EQUAL, MACHINES[machine], skip_if_so=1), absent]
    steps += [_step(_LOAD, _NUMBER), *_when(_IF_ANY_BIT, _X32_CALLS, absent)]
    for numbers in _ABSENT.values():
        steps += _when(_IF_EQUAL, numbers[column], absent)
    # In a user namespace of its own, a program could mount a folder without a size limit.
    new_namespace = _when(_IF_ANY_BIT, _NEW_USER_NAMESPACE, forbidden)
    for numbers in (_CLONE, _UNSHARE):
        steps += _when(_IF_EQUAL, numbers[column], load_argument, *new_namespace, allow)
    families = [step for family in _SOCKET_FAMILIES for step in _when(_IF_EQUAL, family, allow)]
    steps += _when(_IF_EQUAL, _SOCKET[column], load_argument, *families, unsupported)
    return b"".join([*steps, allow])


def pretence_filter(machine: str) -> bytes:
    """A seccomp filter under which changing a file's owner succeeds and does nothing."""
    succeed = _step(_RETURN, _FAIL_WITH | 0)
    steps = [s for number in _CHANGES_OF_OWNER[machine] for s in _when(_IF_EQUAL, number, succeed)]
    return b"".join([_step(_LOAD, _NUMBER), *steps, _step(_RETURN, _ALLOW)])
