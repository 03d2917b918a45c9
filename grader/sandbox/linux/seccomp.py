"""The seccomp filter of a worker, which denies what Landlock and resource limits do not cover.

The module has three sections: an assembler for classic BPF, the worker's rules, and the system
call numbers.
"""

import ctypes
import errno
import functools
import os
import struct
import sys
from collections.abc import Mapping, Sequence

from grader.sandbox.linux import libc

assert sys.platform == "linux"

# ---- Assembler ----

type Instructions = list[bytes]  # every path through them ends in a return instruction

# Opcodes and constants from linux/filter.h and linux/seccomp.h.
_LOAD, _AND, _RETURN = 0x20, 0x54, 0x06
_JUMP_IF_EQUAL, _JUMP_IF_AT_LEAST = 0x15, 0x35
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16  # in struct seccomp_data
_SECCOMP_RET_ERRNO, _SECCOMP_RET_ALLOW = 0x50000, 0x7FFF0000
_SECCOMP_MODE_FILTER = 2
_INSTRUCTION = struct.Struct("HBBI")  # struct sock_filter

_HOST_MACHINE = os.uname().machine
# System calls from this number on (Linux 5.1 and later: io_uring, pidfd, clone3, openat2; and all
# of x32) fail with ENOSYS. Libraries then fall back to older ones, which the rules cover.
_FIRST_UNSUPPORTED_SYSCALL = 424
# Installing a filter runs it on every system call number, so a shallow search makes that faster.
_MAX_LINEAR_SEARCH_CASES = 4


def _pack_instruction(
    opcode: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0
) -> bytes:
    return _INSTRUCTION.pack(opcode, skip_if_true, skip_if_false, operand)


def fail_with_errno(error_number: int) -> Instructions:
    return [_pack_instruction(_RETURN, _SECCOMP_RET_ERRNO | error_number)]


ALLOW = [_pack_instruction(_RETURN, _SECCOMP_RET_ALLOW)]
DENY = fail_with_errno(errno.EPERM)


def match_argument(
    argument_index: int,
    values: Sequence[int],
    *,
    then: Instructions,
    otherwise: Instructions,
    mask: int = 0xFFFFFFFF,
) -> Instructions:
    """Return a branch on whether the argument's low 32 bits, after `mask`, are in `values`."""
    instructions = [
        _pack_instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * argument_index),
        _pack_instruction(_AND, mask),
    ]
    for index, value in enumerate(values):
        remaining_comparisons = len(values) - index - 1
        distance_to_then = remaining_comparisons + len(otherwise)
        instructions.append(_pack_instruction(_JUMP_IF_EQUAL, value, skip_if_true=distance_to_then))
    return instructions + otherwise + then


def assemble_filter(rules: Mapping[str, Instructions], machine: str = _HOST_MACHINE) -> bytes:
    """Return a filter that applies `rules`, by system call name, and allows the other calls."""
    column, audit_architecture = MACHINES[machine]
    cases = [
        (number, instructions)
        for name, instructions in rules.items()
        if (number := SYSCALL_NUMBERS[name][column]) is not None
    ]
    return b"".join(
        [
            _pack_instruction(_LOAD, _ARCHITECTURE_OFFSET),
            _pack_instruction(_JUMP_IF_EQUAL, audit_architecture, skip_if_true=1),
            *fail_with_errno(errno.ENOSYS),  # The 32-bit ABI has different numbers.
            _pack_instruction(_LOAD, _NUMBER_OFFSET),
            _pack_instruction(_JUMP_IF_AT_LEAST, _FIRST_UNSUPPORTED_SYSCALL, skip_if_false=1),
            *fail_with_errno(errno.ENOSYS),
            *_assemble_binary_search(sorted(cases)),
        ]
    )


def _assemble_binary_search(cases: list[tuple[int, Instructions]]) -> Instructions:
    """Return instructions that dispatch on the system call number, by which `cases` is sorted."""
    if len(cases) <= _MAX_LINEAR_SEARCH_CASES:
        instructions: Instructions = []
        for number, rule in cases:
            instructions.append(_pack_instruction(_JUMP_IF_EQUAL, number, skip_if_false=len(rule)))
            instructions += rule
        return instructions + ALLOW
    middle = len(cases) // 2
    pivot, _ = cases[middle]
    lower = _assemble_binary_search(cases[:middle])
    upper = _assemble_binary_search(cases[middle:])
    return [_pack_instruction(_JUMP_IF_AT_LEAST, pivot, skip_if_true=len(lower)), *lower, *upper]


def is_available() -> bool:
    """Return whether this kernel and architecture support our filters."""
    try:
        # Only a kernel that supports filters dereferences the null pointer, and reports EFAULT.
        libc.prctl(libc.PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, 0)
    except OSError as error:
        is_supported_machine = _HOST_MACHINE in MACHINES and sys.maxsize > 2**32
        return is_supported_machine and error.errno == errno.EFAULT
    return False


def install_filter(bpf_program: bytes) -> None:
    """Apply `bpf_program` to this process and its descendants, in addition to earlier filters."""
    buffer = ctypes.create_string_buffer(bpf_program)
    instruction_count = len(bpf_program) // _INSTRUCTION.size
    sock_fprog = struct.pack("HP", instruction_count, ctypes.addressof(buffer))
    libc.prctl(libc.PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, sock_fprog)


# ---- Rules ----

# A template has these in place of pids, so that the fork server can assemble it before forking.
_OWN_PID_PLACEHOLDER, _PROGRAM_PID_PLACEHOLDER = 0x5E1F5E1F, 0x6A0B6A0B
_CLONE_THREAD = 0x10000
_AF_UNIX, _SOCK_STREAM, _SOCK_TYPE_MASK = 1, 1, 0xF
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE, _F_NOTIFY, _F_SETPIPE_SZ = 8, 15, 1024, 1026, 1031
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX. Others can change a file's flags.
_ALLOWED_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)


def _deny_syscalls(names: str) -> dict[str, Instructions]:
    return dict.fromkeys(names.split(), DENY)


def _deny_read_only_truncation(flags_index: int) -> Instructions:
    """Return a rule against O_TRUNC without write access, which Landlock allows before ABI 3."""
    flags = [os.O_TRUNC | os.O_RDONLY, os.O_TRUNC | os.O_ACCMODE]
    mask = os.O_TRUNC | os.O_ACCMODE
    return match_argument(flags_index, flags, then=DENY, otherwise=ALLOW, mask=mask)


# Creating and signalling processes. With `Policy.starts_program`, these apply once it has started.
_PROCESS_RULES = {
    **_deny_syscalls("fork vfork"),
    "clone": match_argument(0, [_CLONE_THREAD], then=ALLOW, otherwise=DENY, mask=_CLONE_THREAD),
    "prctl": match_argument(
        0, [libc.PR_SET_PDEATHSIG, libc.PR_SET_DUMPABLE], then=DENY, otherwise=ALLOW
    ),
    **dict.fromkeys(
        ("kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "prlimit64"),
        match_argument(
            0, [0, _OWN_PID_PLACEHOLDER, _PROGRAM_PID_PLACEHOLDER], then=ALLOW, otherwise=DENY
        ),
    ),
}
# Ways around the resource limits. These apply to every worker.
_LIMIT_RULES = {
    # Leaving the process group, which the fork server kills as a whole.
    **_deny_syscalls("setsid setpgid"),
    # Memory outside the address space, some of which would outlive the worker.
    **_deny_syscalls("memfd_create mq_open mq_unlink msgctl msgget msgrcv msgsnd"),
    **_deny_syscalls("semctl semget semop semtimedop shmat shmctl shmget"),
    "fallocate": fail_with_errno(errno.EOPNOTSUPP),  # It can reserve disk beyond RLIMIT_FSIZE.
    # Inspecting or changing other processes.
    **_deny_syscalls("ptrace process_vm_readv process_vm_writev kcmp perf_event_open tkill"),
    **_deny_syscalls("migrate_pages move_pages setpriority ioprio_set"),
    **dict.fromkeys(
        ("sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler"),
        match_argument(0, [0], then=ALLOW, otherwise=DENY),
    ),
    "fcntl": match_argument(
        1,
        [_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE, _F_NOTIFY, _F_SETPIPE_SZ],
        then=DENY,
        otherwise=ALLOW,
    ),
}
# These apply with `Policy.confine`.
_CONFINEMENT_RULES = {
    # The only sockets are connected pairs, which asyncio needs. Without sendmsg, a worker cannot
    # keep files open by queueing their descriptors in such a pair.
    **_deny_syscalls("socket bind connect sendmsg sendmmsg setsockopt"),
    "socketpair": match_argument(
        0,
        [_AF_UNIX],
        then=match_argument(1, [_SOCK_STREAM], then=ALLOW, otherwise=DENY, mask=_SOCK_TYPE_MASK),
        otherwise=DENY,
    ),
    # Changes to a file that Landlock does not count as writing.
    **_deny_syscalls("chmod fchmod fchmodat chown fchown fchownat lchown truncate"),
    **_deny_syscalls("utime utimes utimensat futimesat"),
    **_deny_syscalls("setxattr fsetxattr lsetxattr removexattr fremovexattr lremovexattr"),
    "open": _deny_read_only_truncation(flags_index=1),
    "openat": _deny_read_only_truncation(flags_index=2),
    "ioctl": match_argument(
        1, _ALLOWED_IOCTLS, then=ALLOW, otherwise=fail_with_errno(errno.ENOTTY)
    ),
    # File notifications, the kernel log, keyrings, and kernel interfaces that no exercise needs.
    **_deny_syscalls("inotify_add_watch fanotify_init syslog add_key keyctl request_key"),
    **_deny_syscalls("bpf userfaultfd unshare setns open_by_handle_at"),
}


@functools.cache
def build_startup_template(confine: bool, starts_program: bool) -> bytes:
    """Return the template of the filter that a worker installs before it serves requests."""
    rules = dict(_LIMIT_RULES)
    if confine:
        rules |= _CONFINEMENT_RULES
    if not starts_program:
        rules |= _PROCESS_RULES
    return assemble_filter(rules)


@functools.cache
def build_process_template() -> bytes:
    """Return the template of the filter that `start_program` adds to the worker and the program."""
    return assemble_filter(_PROCESS_RULES)


def install_template(template: bytes, program_pid: int = 0) -> None:
    """Install `template` so that this process may signal only itself and `program_pid`."""
    pids = {_OWN_PID_PLACEHOLDER: os.getpid(), _PROGRAM_PID_PLACEHOLDER: program_pid}
    for placeholder, pid in pids.items():
        template = template.replace(struct.pack("I", placeholder), struct.pack("I", pid))
    install_filter(template)


# ---- System call numbers, from the kernel's headers ----

# For each machine, its column in SYSCALL_NUMBERS and its AUDIT_ARCH value.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

# None means that the machine has no such system call.
SYSCALL_NUMBERS: dict[str, tuple[int, int | None]] = {
    "add_key": (248, 217),
    "bind": (49, 200),
    "bpf": (321, 280),
    "chmod": (90, None),
    "chown": (92, None),
    "clone": (56, 220),
    "connect": (42, 203),
    "fallocate": (285, 47),
    "fanotify_init": (300, 262),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchown": (93, 55),
    "fchownat": (260, 54),
    "fcntl": (72, 25),
    "fork": (57, None),
    "fremovexattr": (199, 16),
    "fsetxattr": (190, 7),
    "futimesat": (261, None),
    "inotify_add_watch": (254, 27),
    "ioctl": (16, 29),
    "ioprio_set": (251, 30),
    "kcmp": (312, 272),
    "keyctl": (250, 219),
    "kill": (62, 129),
    "lchown": (94, None),
    "lremovexattr": (198, 15),
    "lsetxattr": (189, 6),
    "memfd_create": (319, 279),
    "migrate_pages": (256, 238),
    "move_pages": (279, 239),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "msgctl": (71, 187),
    "msgget": (68, 186),
    "msgrcv": (70, 188),
    "msgsnd": (69, 189),
    "open": (2, None),
    "open_by_handle_at": (304, 265),
    "openat": (257, 56),
    "perf_event_open": (298, 241),
    "prctl": (157, 167),
    "prlimit64": (302, 261),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "ptrace": (101, 117),
    "removexattr": (197, 14),
    "request_key": (249, 218),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "semctl": (66, 191),
    "semget": (64, 190),
    "semop": (65, 193),
    "semtimedop": (220, 192),
    "sendmmsg": (307, 269),
    "sendmsg": (46, 211),
    "setns": (308, 268),
    "setpgid": (109, 154),
    "setpriority": (141, 140),
    "setsid": (112, 157),
    "setsockopt": (54, 208),
    "setxattr": (188, 5),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "shmget": (29, 194),
    "socket": (41, 198),
    "socketpair": (53, 199),
    "syslog": (103, 116),
    "tgkill": (234, 131),
    "tkill": (200, 130),
    "truncate": (76, 45),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
    "utime": (132, None),
    "utimensat": (280, 88),
    "utimes": (235, None),
    "vfork": (58, None),
}
