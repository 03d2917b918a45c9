"""A bounded excerpt of a worker's printed output."""

# Enough for a few debugging prints at the start, and for the message of a crash at the end.
_MAX_BYTES_PER_END = 1000


class OutputExcerpt:
    """Keeps the first and the last bytes of a stream of any length."""

    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._total_bytes = 0

    def add(self, data: bytes) -> None:
        head_capacity = _MAX_BYTES_PER_END - len(self._head)
        tail_start = max(head_capacity, len(data) - _MAX_BYTES_PER_END)
        self._head += data[:head_capacity]
        self._tail = (self._tail + data[tail_start:])[-_MAX_BYTES_PER_END:]
        self._total_bytes += len(data)

    def __str__(self) -> str:
        omitted_bytes = self._total_bytes - len(self._head) - len(self._tail)
        marker = f"\n[... {omitted_bytes:,} bytes left out ...]\n" if omitted_bytes else ""
        return (self._head + marker.encode() + self._tail).decode(errors="replace")
