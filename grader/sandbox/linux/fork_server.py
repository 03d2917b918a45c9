"""The fork server: it imports NumPy once, then forks, monitors and cleans up after each worker.

It holds no expected values and runs no learner's code. Its stdin is a socket on which
`backend.ForkServerClient` sends one marshalled request per packet:

    (worker_id, policy_fields)    start a worker; the packet carries the descriptors of its
                                  channel and its output pipe, and there is no reply
    (worker_id, None)             terminate it; the reply is (worker_id, *ExitRecord)
"""

import contextlib
import gc
import importlib
import marshal
import mmap
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from typing import NoReturn

from grader.sandbox import cleanup, lifecycle, limits, wire
from grader.sandbox.linux import confinement, libc, preloading
from grader.sandbox.policy import Policy
from grader.sandbox.usage import is_exiting, list_child_pids, list_directory

assert sys.platform == "linux"

# The first three fields of `process.ExitInfo`, as types that `marshal` supports.
type ExitRecord = tuple[int, tuple[str, ...] | None, bool]

_MAX_REQUEST_BYTES = 2**18  # more than the kernel's default limit for one packet
_DESCRIPTOR_BYTES = 4  # a C int
_IDLE_POLL_SECONDS = 1.0  # between checks that the judge is alive, while there are no workers
_SHUTDOWN_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def main(serve: str, preload: tuple[str, ...], warm_up: str, root_directory: str) -> NoReturn:
    lifecycle.run_and_exit(lambda: ForkServer(root_directory).run(serve, preload, warm_up))


class ForkServer:
    def __init__(self, root_directory: str) -> None:
        self._root_directory = root_directory  # the parent of the scratch directories
        self._judge_pid = os.getppid()
        self._monitors: dict[int, WorkerMonitor] = {}  # by worker id
        self._is_shutting_down = False
        self._used_modules: set[str] = set()  # by earlier workers, and not yet imported here
        self._is_long_lived = False
        self._control_socket = socket.socket(fileno=os.dup(0))
        self._control_socket.setblocking(True)
        lifecycle.redirect_stdin_to_devnull()
        lifecycle.reopen_standard_streams()

    def run(self, serve: str, preload: tuple[str, ...], warm_up: str) -> None:
        """Serve requests until the judge exits or disconnects. See `Launcher` for the arguments."""
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for signal_number in _SHUTDOWN_SIGNALS:
            signal.signal(signal_number, self._request_shutdown)
        libc.prctl(libc.PR_SET_CHILD_SUBREAPER, 1)
        os.umask(0o022)
        os.mkdir(self._root_directory, 0o711)  # A worker with another uid must traverse it.
        try:
            os.chdir(self._root_directory)
            self._serve_function = lifecycle.load_serve_function(serve, preload)
            if warm_up:
                self._is_long_lived = True
                lifecycle.import_function(warm_up)()
            self._confinement = confinement.Confinement(self._root_directory)
            _preload_for_fork(())
            self._serve_requests()
        finally:
            for worker_id in list(self._monitors):
                self._terminate_worker(worker_id)
            cleanup.remove_directory(self._root_directory)

    def _request_shutdown(self, *signal_and_frame: object) -> None:
        self._is_shutting_down = True

    def _serve_requests(self) -> None:
        poller = select.poll()
        poller.register(self._control_socket, select.POLLIN)
        last_check_time = time.monotonic()
        # The socket can stay open after the judge's death, if a fork of the judge holds a copy.
        while os.getppid() == self._judge_pid and not self._is_shutting_down:
            timeout = limits.CHECK_INTERVAL_SECONDS if self._monitors else _IDLE_POLL_SECONDS
            if poller.poll(1000 * timeout):
                request, ancillary_data, _, _ = self._control_socket.recvmsg(
                    _MAX_REQUEST_BYTES,
                    socket.CMSG_SPACE(2 * _DESCRIPTOR_BYTES),
                    socket.MSG_CMSG_CLOEXEC,
                )
                if not request:
                    return
                worker_id, policy_fields = marshal.loads(request)
                if policy_fields:
                    descriptors = _unpack_descriptors(ancillary_data)
                    self._start_worker(worker_id, Policy(**policy_fields), *descriptors)
                    if len(self._monitors) == 1:  # No other worker is waiting for a check.
                        last_check_time = time.monotonic()
                else:
                    exit_record = self._terminate_worker(worker_id)
                    self._control_socket.send(marshal.dumps((worker_id, *exit_record)))
            if time.monotonic() - last_check_time >= limits.CHECK_INTERVAL_SECONDS:
                for monitor in self._monitors.values():
                    monitor.enforce_limits()
                last_check_time = time.monotonic()

    def _start_worker(
        self, worker_id: int, policy: Policy, channel_descriptor: int, output_descriptor: int
    ) -> None:
        if not all(module_name in sys.modules for module_name in policy.imports):
            _preload_for_fork(policy.imports)
        if self._used_modules and policy.memory_mb >= preloading.MIN_MEMORY_MB:
            self._preload_used_modules()
        scratch_directory = os.path.join(self._root_directory, os.urandom(8).hex())
        os.mkdir(scratch_directory, 0o700)
        self._confinement.prepare(policy)
        pid = os.fork()
        if pid == 0:
            lifecycle.run_and_exit(
                lambda: self._run_worker(
                    policy, scratch_directory, channel_descriptor, output_descriptor
                )
            )
        self._monitors[worker_id] = WorkerMonitor(pid, scratch_directory)
        os.close(channel_descriptor)
        os.close(output_descriptor)

    def _preload_used_modules(self) -> None:
        for module_name in sorted(self._used_modules):
            with contextlib.suppress(Exception):  # The learner's own import reports the error.
                importlib.import_module(module_name)
        self._used_modules.clear()
        _preload_for_fork(())

    def _terminate_worker(self, worker_id: int) -> ExitRecord:
        monitor = self._monitors.pop(worker_id)
        if self._is_long_lived:  # For one submission, a restart seldom needs the libraries again.
            self._used_modules |= {*preloading.find_used_modules(monitor.pid)} - sys.modules.keys()
        return monitor.terminate([other.pid for other in self._monitors.values()])

    def _run_worker(
        self,
        policy: Policy,
        scratch_directory: str,
        channel_descriptor: int,
        output_descriptor: int,
    ) -> None:
        """Confine the forked child, report its protections, and call the serve function."""
        os.setsid()  # a process group that can be killed as a whole, and no controlling terminal
        os.dup2(output_descriptor, 1)
        os.dup2(output_descriptor, 2)
        self._control_socket.close()
        self._monitors.clear()
        for signal_number in _SHUTDOWN_SIGNALS:
            signal.signal(signal_number, signal.SIG_DFL)
        lifecycle.enter_scratch_directory(scratch_directory, policy)
        protections = self._confinement.enforce(policy, scratch_directory)
        _close_descriptors(keep={0, 1, 2, channel_descriptor})
        for module_name in policy.large_libraries:
            with contextlib.suppress(Exception):  # The learner's own import reports the error.
                importlib.import_module(module_name)
        protections += limits.apply_memory_limits(policy)
        # An attribute keeps the socket open until exit. At an earlier end of file, the judge would
        # kill a worker that is exiting, and lose its exit status.
        self._channel = SocketChannel(channel_descriptor)
        lifecycle.start_serving(self._serve_function, self._channel, protections)


class WorkerMonitor:
    """The fork server's handle on one running worker."""

    def __init__(self, pid: int, scratch_directory: str) -> None:
        self.pid = pid
        self._scratch_directory = scratch_directory
        self._violation: limits.LimitViolation | None = None

    def enforce_limits(self) -> None:
        """Kill the worker if it exceeds the limit on threads or on disk usage."""
        if self._violation:
            return
        self._violation = self._find_violation()
        if self._violation:
            self._kill_process_group()

    def terminate(self, other_worker_pids: Collection[int]) -> ExitRecord:
        """Kill and reap the worker and its descendants, and remove its scratch directory."""
        was_running = not is_exiting(self.pid)
        self._kill_process_group()
        _, wait_status = os.waitpid(self.pid, 0)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.waitpid(-self.pid, 0)
        # Without seccomp, a descendant can leave the process group. It has now been reparented to
        # the fork server, which is a subreaper.
        while orphan_pids := set(list_child_pids(os.getpid())) - set(other_worker_pids):
            for pid in orphan_pids:
                os.kill(pid, signal.SIGKILL)
            for pid in orphan_pids:
                os.waitpid(pid, 0)
        cleanup.remove_directory(self._scratch_directory)
        violation = tuple(self._violation) if self._violation else None
        return os.waitstatus_to_exitcode(wait_status), violation, was_running

    def _find_violation(self) -> limits.LimitViolation | None:
        process_tree = [self.pid]
        thread_count = 0
        for pid in process_tree:  # breadth-first: the list grows during the loop
            thread_count += len(list_directory(f"/proc/{pid}/task"))
            if thread_count > limits.MAX_THREADS:
                return limits.THREAD_LIMIT_EXCEEDED
            process_tree += list_child_pids(pid)
        unlinked_file_sizes = _iterate_unlinked_file_sizes(process_tree)
        return limits.check_scratch_directory(self._scratch_directory, unlinked_file_sizes)

    def _kill_process_group(self) -> None:
        os.kill(self.pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):  # The worker may not have called setsid yet.
            os.killpg(self.pid, signal.SIGKILL)


class SocketChannel(lifecycle.Channel):
    """A forked worker's channel, which also receives the descriptors of shared arrays."""

    def __init__(self, descriptor: int) -> None:
        super().__init__(descriptor, descriptor)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, descriptor)
        self._array_descriptors: list[int] = []

    def _read_into(self, buffer: memoryview) -> int:
        ancillary_bytes = socket.CMSG_SPACE(wire.MAX_SHARED_ARRAYS * _DESCRIPTOR_BYTES)
        byte_count, ancillary_data, _, _ = self._socket.recvmsg_into(
            [buffer], ancillary_bytes, socket.MSG_CMSG_CLOEXEC
        )
        self._array_descriptors += _unpack_descriptors(ancillary_data)
        return byte_count

    def _map_shared_array(self) -> mmap.mmap:
        descriptor = self._array_descriptors.pop(0)
        try:
            return mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY)
        except OSError as error:
            raise MemoryError("not enough address space to map the arguments") from error
        finally:
            os.close(descriptor)


def _preload_for_fork(module_names: Sequence[str]) -> None:
    """Import `module_names`, block further imports of `grader`, and prepare the heap for forks."""
    gc.disable()
    lifecycle.preload_and_block_imports(module_names)
    lifecycle.flush_output()  # Each worker would inherit the buffered text, and print it.
    gc.freeze()  # A worker's first collection would write to, and so copy, every page.
    gc.enable()


def _unpack_descriptors(ancillary_data: list[tuple[int, int, bytes]]) -> list[int]:
    """Return the descriptors in SCM_RIGHTS data. (`socket.recv_fds` ignores its `flags`.)"""
    return [*memoryview(data).cast("i") for _, _, data in ancillary_data]


def _close_descriptors(keep: set[int]) -> None:
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - keep:
        # Unlike `close`, this ignores the descriptor that `listdir` used and has already closed.
        os.closerange(descriptor, descriptor + 1)


def _iterate_unlinked_file_sizes(pids: list[int]) -> Iterator[int]:
    """Yield the size of each deleted file that `pids` hold open, except for shared arrays."""
    for pid in pids:
        for descriptor in list_directory(f"/proc/{pid}/fd"):
            symlink = f"/proc/{pid}/fd/{descriptor}"
            with contextlib.suppress(OSError):
                target = os.readlink(symlink)
                if target.endswith(" (deleted)") and not target.startswith("/memfd:"):
                    yield os.stat(symlink).st_size
