"""The judge's side of the Linux backend: the fork server's client, and the transport to a worker.

Whatever is not needed to start the fork server is imported lazily, so that it starts early.
"""

import marshal
import os
import socket
import sys
lazy import contextlib
lazy import fcntl
lazy import select
lazy import signal
lazy import tempfile
lazy from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

from grader.sandbox import interpreter
lazy from grader.sandbox import cleanup, wire
lazy from grader.sandbox.excerpt import OutputExcerpt
lazy from grader.sandbox.limits import CHECK_INTERVAL_SECONDS, LimitViolation
lazy from grader.sandbox.linux import libc
lazy from grader.sandbox.policy import Policy
lazy from grader.sandbox.process import ExitInfo, TimeoutCheck

assert sys.platform == "linux"

_SERVER_READ_BYTES = 2**16  # the default capacity of a pipe
_BUFFER_BYTES = 2**20  # the largest pipe capacity that Linux allows by default
# After a smaller read of a worker's output, the next is delayed, to avoid a wake-up for each line.
_MIN_OUTPUT_BATCH_BYTES = 2**14
_OUTPUT_BATCH_DELAY_MS = 2

_MIN_SHARED_ARRAY_BYTES = 2**18  # a smaller array fits into the socket's buffer
_MAX_TOTAL_SHARED_BYTES = 256 * 2**20
# A Python that is built for old glibc versions, as Conda's is, lacks these and `os.memfd_create`.
_MFD_CLOEXEC_AND_ALLOW_SEALING = 0b11
_F_ADD_SEALS = 1033
_ALL_SEALS = 0b1111


class ForkBackend:
    """Starts workers through a fork server, and restarts the server if it dies."""

    def __init__(self, serve: str, preload: tuple[str, ...], warm_up: str) -> None:
        self._server_arguments = serve, preload, warm_up
        self._server = ForkServerClient(*self._server_arguments)
        self._shared_arrays = SharedArrayCache()
        self._is_closed = False

    def start_worker(self, policy: Policy) -> SocketTransport:
        if self._is_closed:
            raise OSError("its launcher is closed")
        if self._server.has_exited():  # The remaining submissions of a batch still need workers.
            self._server.close()
            self._server = ForkServerClient(*self._server_arguments)
        return SocketTransport(self._server, policy, self._shared_arrays)

    def close(self) -> None:
        self._is_closed = True
        self._server.close()
        self._shared_arrays.close()


class ForkServerClient:
    """Starts a fork server and sends it requests. `fork_server` describes the protocol."""

    def __init__(self, serve: str, preload: tuple[str, ...], warm_up: str) -> None:
        directory_name = f"grader-{os.urandom(8).hex()}"
        self._root_directory = os.path.join(_find_temporary_directory(), directory_name)
        self._control_socket, server_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._control_socket.settimeout(None)
        self._stderr_reader, stderr_writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._owner_pid = os.getpid()
        self._last_worker_id = 0
        self._is_closed = False
        argv = interpreter.build_command(
            "grader.sandbox.linux.fork_server", serve, preload, warm_up, self._root_directory
        )
        try:
            self._server_pid = os.posix_spawn(
                argv[0],
                argv,
                interpreter.build_environment(self._root_directory),
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, server_socket.fileno(), 0),
                    (os.POSIX_SPAWN_DUP2, stderr_writer, 1),
                    (os.POSIX_SPAWN_DUP2, stderr_writer, 2),
                ],
                setpgroup=0,  # Ctrl-C must not reach the server, which cleans up afterwards.
                setsigmask=(),
            )
        except OSError:
            self._control_socket.close()
            os.close(self._stderr_reader)
            raise
        finally:
            server_socket.close()
            os.close(stderr_writer)

    def start_worker(self, policy: Policy, channel_descriptor: int, output_descriptor: int) -> int:
        """Request a worker and return its id. If the server is dead, the channel reports EOF."""
        self._last_worker_id += 1
        request = marshal.dumps((self._last_worker_id, policy._asdict()))
        descriptors = [channel_descriptor, output_descriptor]
        with contextlib.suppress(ConnectionError):
            _send_with_descriptors(self._control_socket, request, descriptors)
        return self._last_worker_id

    def terminate_worker(self, worker_id: int) -> ExitInfo:
        """Have the server kill a worker and remove its scratch directory."""
        try:
            self._control_socket.send(marshal.dumps((worker_id, None)), socket.MSG_NOSIGNAL)
            while True:
                reply = marshal.loads(self._control_socket.recv(_SERVER_READ_BYTES))
                reply_id, status, violation_fields, was_running = reply
                if reply_id == worker_id:  # Ctrl-C can leave an earlier reply unread.
                    break
        except OSError, EOFError:
            return ExitInfo(status=None, server_stderr=self._read_stderr())
        violation = LimitViolation(*violation_fields) if violation_fields else None
        return ExitInfo(status, violation, was_running)

    def has_exited(self) -> bool:
        try:
            return not self._control_socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except OSError:
            return True

    def close(self) -> None:
        # A fork of the judge has a copy of this object, and must not stop the server.
        if self._is_closed or os.getpid() != self._owner_pid:
            return
        self._is_closed = True
        if self._last_worker_id == 0 and not self.has_exited():
            os.kill(self._server_pid, signal.SIGKILL)  # It has no workers: skip its imports.
        self._control_socket.shutdown(socket.SHUT_RDWR)
        self._control_socket.close()
        os.close(self._stderr_reader)
        with contextlib.suppress(ChildProcessError):  # The caller may be ignoring SIGCHLD.
            os.waitpid(self._server_pid, 0)
        if os.path.isdir(self._root_directory):  # The server was killed before it cleaned up.
            cleanup.remove_directory(self._root_directory)

    def _read_stderr(self) -> str:
        if self._is_closed:
            return ""
        try:
            return os.read(self._stderr_reader, _SERVER_READ_BYTES).decode(errors="replace")
        except BlockingIOError:
            return ""


class SocketTransport:
    """A `process.Transport` with a socket for messages and a pipe for printed output."""

    protections: tuple[str, ...] = ("time", "environment")

    def __init__(
        self, server: ForkServerClient, policy: Policy, shared_arrays: SharedArrayCache
    ) -> None:
        self._server = server
        self._shared_arrays = shared_arrays
        self._pending_descriptors: list[int] = []  # of the shared arrays in the current message
        self._excerpt = OutputExcerpt()
        self._is_batching_output = False
        self._socket, worker_socket = socket.socketpair()
        worker_socket.setblocking(True)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        # Linux reports twice the usable size.
        self.capacity_bytes = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF) // 2
        output_reader, output_writer = os.pipe()
        os.set_blocking(output_reader, False)
        self._output_pipe = open(output_reader, "rb", buffering=0)  # noqa: SIM115
        with contextlib.suppress(OSError):  # The user's quota of pipe memory may be exhausted.
            fcntl.fcntl(output_reader, fcntl.F_SETPIPE_SZ, _BUFFER_BYTES)
        try:
            self._worker_id = server.start_worker(policy, worker_socket.fileno(), output_writer)
        finally:
            worker_socket.close()
            os.close(output_writer)

    def encode(self, message: object) -> list[memoryview]:
        self._pending_descriptors = []
        return wire.encode(message, wire.REQUEST, self._share_array)

    def write(self, chunk: memoryview, check_timeout: TimeoutCheck) -> None:
        while chunk:
            try:
                byte_count = _send_with_descriptors(self._socket, chunk, self._pending_descriptors)
            except BlockingIOError:
                self._poll_socket(select.POLLOUT, check_timeout)
            except ConnectionError:
                raise EOFError from None
            else:
                chunk = chunk[byte_count:]
                self._pending_descriptors = []

    def fill_buffer(self, buffer: memoryview, check_timeout: TimeoutCheck) -> None:
        while buffer:
            try:
                byte_count = self._socket.recv_into(buffer)
            except BlockingIOError:
                self._poll_socket(select.POLLIN, check_timeout)
                continue
            except ConnectionError:
                byte_count = 0
            if not byte_count:
                raise EOFError
            buffer = buffer[byte_count:]

    def read_output(self) -> str:
        self._drain_output()
        return str(self._excerpt)

    def terminate(self) -> ExitInfo:
        try:
            exit_info = self._server.terminate_worker(self._worker_id)
            self._drain_output()
        finally:
            self._socket.close()
            self._output_pipe.close()
        return exit_info

    def _share_array(self, array: NDArray[Any]) -> bool:
        """Attach `array` to the current message as a file. Return whether that was possible."""
        if len(self._pending_descriptors) == wire.MAX_SHARED_ARRAYS:
            return False
        descriptor = self._shared_arrays.get_descriptor(array)
        if descriptor is None:
            return False
        self._pending_descriptors.append(descriptor)
        return True

    def _poll_socket(self, event: int, check_timeout: TimeoutCheck) -> None:
        """Wait once for `event`, draining the output pipe so that the worker cannot block on it."""
        check_timeout()
        timeout_ms = 1000 * CHECK_INTERVAL_SECONDS
        poller = select.poll()
        poller.register(self._socket, event)
        if self._is_batching_output:
            timeout_ms = min(timeout_ms, _OUTPUT_BATCH_DELAY_MS)
        elif not self._output_pipe.closed:
            poller.register(self._output_pipe, select.POLLIN)
        ready_descriptors = dict(poller.poll(timeout_ms)).keys()
        has_output = bool(ready_descriptors - {self._socket.fileno()})
        if self._is_batching_output or has_output:
            self._is_batching_output = 0 < self._drain_output() < _MIN_OUTPUT_BATCH_BYTES

    def _drain_output(self) -> int:
        """Add the available output to the excerpt, and return its size in bytes."""
        if self._output_pipe.closed:
            return 0
        data: bytes | None = self._output_pipe.read(_BUFFER_BYTES)
        if data is None:  # The pipe is empty.
            return 0
        if not data:  # end of file
            self._output_pipe.close()
        self._excerpt.add(data)
        return len(data)


class SharedArrayCache:
    """Files that hold large read-only arrays, which workers map instead of receiving a copy."""

    def __init__(self) -> None:
        # The key includes the array's address. The reference to the array prevents its reuse.
        self._entries: dict[object, tuple[int, NDArray[Any]]] = {}
        self._total_bytes = 0

    def get_descriptor(self, array: NDArray[Any]) -> int | None:
        """Return the descriptor of a file that ends with `array`, or None if it is not shared."""
        if array.flags.writeable or array.nbytes < _MIN_SHARED_ARRAY_BYTES:
            return None
        key = array.__array_interface__["data"], array.shape, array.strides, array.dtype.str
        if key not in self._entries:
            if (
                len(self._entries) == wire.MAX_SHARED_ARRAYS
                or self._total_bytes + array.nbytes > _MAX_TOTAL_SHARED_BYTES
            ):
                return None
            try:
                descriptor = _open_backing_file(array) or _create_sealed_file(array)
            except OSError, AttributeError:  # The kernel or the C library lacks memfd_create.
                return None
            self._entries[key] = descriptor, array
            self._total_bytes += array.nbytes
        descriptor, _ = self._entries[key]
        return descriptor

    def close(self) -> None:
        while self._entries:
            _, (descriptor, _) = self._entries.popitem()
            os.close(descriptor)


def _open_backing_file(array: NDArray[Any]) -> int | None:
    """Return a descriptor of the file that `array` maps, if it spans all but the file's header."""
    base: Any = array
    while isinstance(base.base, np.ndarray):
        base = base.base
    is_whole_base = base.nbytes == array.nbytes and array.flags.c_contiguous
    if not (isinstance(base, np.memmap) and base.filename and base.mode == "r" and is_whole_base):
        return None
    if os.path.getsize(base.filename) != base.offset + array.nbytes:
        return None
    return os.open(base.filename, os.O_RDONLY | os.O_CLOEXEC)


def _create_sealed_file(array: NDArray[Any]) -> int:
    """Return the descriptor of an immutable in-memory file with the bytes of `array`."""
    descriptor = libc.call_function("memfd_create", b"array", _MFD_CLOEXEC_AND_ALLOW_SEALING)
    with open(descriptor, "wb") as file:
        file.write(wire.get_raw_bytes(array))
        file.flush()
        fcntl.fcntl(file, _F_ADD_SEALS, _ALL_SEALS)
        return os.dup(file.fileno())


def _send_with_descriptors(
    connection: socket.socket, data: bytes | memoryview, descriptors: list[int]
) -> int:
    """Return the number of bytes sent. (`socket.send_fds` ignores its `flags`.)"""
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    ancillary_data = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, packed)] if packed else []
    return connection.sendmsg([data], ancillary_data, socket.MSG_NOSIGNAL)


def _find_temporary_directory() -> str:
    # `tempfile` is only the fallback: importing it would delay the fork server by 9 ms.
    directory = os.environ.get("TMPDIR") or "/tmp"
    if not (os.path.isdir(directory) and os.access(directory, os.W_OK)):
        directory = tempfile.gettempdir()
    return os.path.realpath(directory)
