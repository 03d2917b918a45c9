"""The message format: a fixed-size prefix, a JSON header, then raw buffers. It never uses pickle.

A message is a tree of None, bool, int, float, str, bytes, lists, dicts with str keys, and numeric
arrays. In the header, scalars and lists are plain JSON, and any other value is one of:

    {"dict": {key: value, ...}}
    {"text": byte_count}, {"bytes": byte_count}    the content is the next buffer
    {"array": [dtype, *shape]}                     the content is the next buffer, in C order
    {"shared": [dtype, *shape]}                    the content is in a file that the worker maps

The decoder's input is untrusted: it checks each size before it allocates or reads.
"""

import json
import math
import mmap
import struct
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any, NamedTuple

lazy import numpy as np  # The modules that a worker preloads decide how NumPy is imported.
lazy from numpy.typing import NDArray

from grader.sandbox.policy import MB

type BufferFiller = Callable[[memoryview], object]
type ArraySharer = Callable[[NDArray[Any]], bool]
type ArrayMapper = Callable[[], mmap.mmap]


class MessageLimits(NamedTuple):
    max_total_bytes: int
    max_header_bytes: int  # parsed JSON takes up to 30 times as much memory
    max_value_count: int
    max_integer_bits: int


# From a worker. NumPy would convert a longer integer to an array of objects.
REPLY = MessageLimits(
    max_total_bytes=32 * MB, max_header_bytes=4 * MB, max_value_count=200_000, max_integer_bits=63
)
# To a worker. Python may refuse to format an integer of more than 640 digits (2,126 bits).
REQUEST = MessageLimits(
    max_total_bytes=256 * MB,
    max_header_bytes=32 * MB,
    max_value_count=2_000_000,
    max_integer_bits=2048,
)
MAX_SHARED_ARRAYS = 32  # per message, and per launcher

_MAX_DEPTH = 32  # far below the recursion limit, far above any real message
_MAX_DIMENSIONS = 32
_MAX_INLINE_TEXT_LENGTH = 256  # longer strings are sent as buffers, which keeps the header small
_MAX_JOINED_BYTES = 2**16  # up to this size, one copy is cheaper than a system call per buffer
_MAGIC = b"\x93GRD"
_PREFIX = struct.Struct("<4sIQ")  # magic, size of the header, total size of the buffers
_SEQUENCE_TYPES = (list, tuple)
_JSON_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)
_JSON_DECODER = json.JSONDecoder()


class MessageTooLargeError(Exception):
    """A message exceeds its limits. The text completes "The result is too large: ..."."""


class DecodeError(Exception):
    """The bytes are not a valid message."""


def encode(
    message: object, limits: MessageLimits, share_array: ArraySharer | None = None
) -> list[memoryview]:
    """Return the chunks of bytes to write for `message`.

    `share_array` is offered each array, and returns True if it delivers the array as a file.
    """
    encoder = _Encoder(limits, share_array)
    header = _encode_text(_JSON_ENCODER.encode(encoder.encode_value(message, depth=0)))
    _check_size(len(header), encoder.buffer_bytes, limits)
    prefix = _PREFIX.pack(_MAGIC, len(header), encoder.buffer_bytes)
    chunks = [memoryview(prefix + header), *encoder.buffers]
    return [memoryview(b"".join(chunks))] if encoder.buffer_bytes <= _MAX_JOINED_BYTES else chunks


def decode(
    fill_buffer: BufferFiller, limits: MessageLimits, map_shared_array: ArrayMapper | None = None
) -> Any:
    """Read and return one message.

    `fill_buffer` fills its argument from the stream. `map_shared_array` maps the file of the next
    shared array; without it, a shared array is a `DecodeError`.
    """
    magic, header_bytes, buffer_bytes = _PREFIX.unpack(_read_bytes(fill_buffer, _PREFIX.size))
    if magic != _MAGIC:
        raise DecodeError(f"expected the magic bytes {_MAGIC!r}, got {magic!r}")
    _check_size(header_bytes, buffer_bytes, limits)
    if header_bytes + buffer_bytes <= _MAX_JOINED_BYTES:
        fill_buffer = BytesIO(_read_bytes(fill_buffer, header_bytes + buffer_bytes)).readinto
    decoder = _Decoder(fill_buffer, buffer_bytes, limits, map_shared_array)
    try:
        header = _JSON_DECODER.decode(_decode_text(_read_bytes(fill_buffer, header_bytes)))
        message = decoder.decode_value(header, depth=0)
    except (ValueError, RecursionError) as error:
        raise DecodeError("the header is not valid JSON, or a string is not UTF-8") from error
    if decoder.unread_bytes:
        raise DecodeError(f"the header leaves {decoder.unread_bytes} bytes of buffers unused")
    return message


def encode_to_bytes(message: object) -> bytes:
    """Return `message` as one string of bytes, within the limits of a request."""
    return b"".join(encode(message, REQUEST))


def decode_from_bytes(content: bytes) -> Any:
    return decode(BytesIO(content).readinto, REQUEST)


def round_trip(message: object) -> Any:
    """Return a copy of `message` with the types and memory layouts that a worker would receive."""
    return decode_from_bytes(encode_to_bytes(message))


@cache
def _get_dtypes() -> dict[str, np.dtype[Any]]:
    return {np.dtype(code).str: np.dtype(code) for code in "?bhiqBHIQefdgFDG"}


def get_raw_bytes(array: NDArray[Any]) -> memoryview:
    """Return the bytes of `array` in C order: a view if it is C-contiguous, otherwise a copy."""
    return array.ravel().view(np.uint8).data


class _LimitChecker:
    """The checks common to both directions, so that whatever is encoded can be decoded."""

    def __init__(self, limits: MessageLimits) -> None:
        self._limits = limits
        self._value_count = 0

    def _count_value(self, depth: int) -> None:
        self._value_count += 1
        if self._value_count > self._limits.max_value_count:
            raise MessageTooLargeError(
                f"it holds more than {self._limits.max_value_count:,} separate values"
            )
        if depth > _MAX_DEPTH:
            raise MessageTooLargeError(f"it is nested more than {_MAX_DEPTH} deep")

    def _validate_integer(self, value: int) -> int:
        if value.bit_length() > self._limits.max_integer_bits:
            raise MessageTooLargeError(
                f"it holds an integer of more than {self._limits.max_integer_bits} bits"
            )
        return value

    def _check_shape(self, shape: list[int]) -> None:
        # Zeros are ignored: shape (10**12, 0) has no bytes, but a loop over it takes hours.
        if (
            len(shape) > _MAX_DIMENSIONS
            or math.prod(filter(None, shape)) > self._limits.max_total_bytes
        ):
            raise MessageTooLargeError(
                f"it holds an array of shape {tuple(shape[:_MAX_DIMENSIONS])}"
            )


class _Encoder(_LimitChecker):
    def __init__(self, limits: MessageLimits, share_array: ArraySharer | None) -> None:
        super().__init__(limits)
        self._share_array = share_array
        self.buffers: list[memoryview] = []
        self.buffer_bytes = 0

    def encode_value(self, value: object, depth: int) -> object:
        """Return the header node for `value`, and append its content to `buffers`."""
        self._count_value(depth)
        if value is None or isinstance(value, float):  # np.float64 is a float
            return value
        if isinstance(value, int):
            return self._validate_integer(value)
        if isinstance(value, str):
            if len(value) <= _MAX_INLINE_TEXT_LENGTH:
                return value
            return {"text": self._append_buffer(_encode_text(value))}
        if isinstance(value, _SEQUENCE_TYPES):
            return [self.encode_value(item, depth + 1) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            nodes = {key: self.encode_value(item, depth + 1) for key, item in value.items()}
            return {"dict": nodes}
        if isinstance(value, bytes):
            return {"bytes": self._append_buffer(value)}
        # These come last, so that a worker's first messages do not import NumPy.
        if isinstance(value, np.ndarray):
            return self._encode_array(np.asarray(value))
        if isinstance(value, (np.bool_, np.integer)):
            return self._validate_integer(value.item())
        if isinstance(value, (np.float16, np.float32)):
            return float(value)
        raise TypeError(f"this {type(value).__name__} cannot be sent")

    def _encode_array(self, array: NDArray[Any]) -> object:
        dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
        dtype_code = dtype.str
        if dtype_code not in _get_dtypes():
            raise TypeError(f"an array of {array.dtype} cannot be sent")
        self._check_shape(list(array.shape))
        layout = [dtype_code, *array.shape]
        if self._share_array and array.dtype.isnative and self._share_array(array):
            return {"shared": layout}
        # Check before copying: a broadcast view can expand to gigabytes.
        _check_size(0, self.buffer_bytes + array.nbytes, self._limits)
        self._append_buffer(get_raw_bytes(array.astype(dtype, copy=False)))
        return {"array": layout}

    def _append_buffer(self, buffer: bytes | memoryview) -> int:
        """Append `buffer`, and return its size in bytes."""
        self.buffer_bytes += len(buffer)
        _check_size(0, self.buffer_bytes, self._limits)
        self.buffers.append(memoryview(buffer))
        return len(buffer)


class _Decoder(_LimitChecker):
    def __init__(
        self,
        fill_buffer: BufferFiller,
        buffer_bytes: int,
        limits: MessageLimits,
        map_shared_array: ArrayMapper | None,
    ) -> None:
        super().__init__(limits)
        self._fill_buffer = fill_buffer
        self._map_shared_array = map_shared_array
        self.unread_bytes = buffer_bytes

    def decode_value(self, node: object, depth: int) -> object:
        """Return the value for the header `node`, reading its content from the stream."""
        self._count_value(depth)
        if isinstance(node, list):
            return [self.decode_value(item, depth + 1) for item in node]
        if not isinstance(node, dict):
            return self._validate_integer(node) if isinstance(node, int) else node
        match list(node.items()):
            case [("dict", dict(nodes))]:
                return {key: self.decode_value(item, depth + 1) for key, item in nodes.items()}
            case [("array", [str(dtype_code), *shape])] if dtype_code in _get_dtypes():
                return self._decode_array(_get_dtypes()[dtype_code], shape)
            case [("text", byte_count)]:
                return _decode_text(self._read_buffer(byte_count))
            case [("bytes", byte_count)]:
                return bytes(self._read_buffer(byte_count))
            case [("shared", [dtype_code, *shape])] if self._map_shared_array:
                mapping = self._map_shared_array()
                # The array is at the end of the file, after any .npy header.
                offset = len(mapping) - math.prod(shape) * _get_dtypes()[dtype_code].itemsize
                return np.ndarray(shape, dtype_code, mapping, offset)
        raise DecodeError("the header contains a value of an unknown kind")

    def _decode_array(self, dtype: np.dtype[Any], shape: list[Any]) -> NDArray[Any]:
        if not all(map(_is_valid_size, shape)):
            raise DecodeError("a shape must consist of non-negative integers")
        self._check_shape(shape)
        self._reserve_bytes(math.prod(shape) * dtype.itemsize)
        array = np.empty(shape, dtype)
        self._fill_buffer(get_raw_bytes(array))
        # A bool whose byte is neither 0 nor 1 would be unequal to both False and True.
        return array.view(np.uint8).astype(bool) if dtype.kind == "b" else array

    def _read_buffer(self, byte_count: Any) -> bytearray:
        self._reserve_bytes(byte_count)
        return _read_bytes(self._fill_buffer, byte_count)

    def _reserve_bytes(self, byte_count: Any) -> None:
        if not _is_valid_size(byte_count) or byte_count > self.unread_bytes:
            raise DecodeError(f"a buffer's size must be from 0 to {self.unread_bytes} bytes")
        self.unread_bytes -= byte_count


def _check_size(header_bytes: int, buffer_bytes: int, limits: MessageLimits) -> None:
    if header_bytes + buffer_bytes > limits.max_total_bytes:
        raise MessageTooLargeError(f"it takes more than {limits.max_total_bytes // MB} MB")
    if header_bytes > limits.max_header_bytes:
        raise MessageTooLargeError(
            f"its separate values take more than {limits.max_header_bytes // MB} MB"
        )


def _is_valid_size(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _read_bytes(fill_buffer: BufferFiller, byte_count: int) -> bytearray:
    buffer = bytearray(byte_count)
    fill_buffer(memoryview(buffer))
    return buffer


def _encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _decode_text(data: bytearray) -> str:
    return data.decode("utf-8", "surrogatepass")
