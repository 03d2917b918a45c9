"""The wire format. Given untrusted bytes, the decoder returns plain values or raises."""

import contextlib
import io
import json
import pickle
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as np_strategies

from grader.sandbox import wire

quick = settings(derandomize=True, deadline=None, max_examples=120, database=None)
DECODING_ERRORS = (wire.DecodeError, wire.MessageTooLargeError, EOFError)
SMALL_LIMITS = wire.MessageLimits(
    max_total_bytes=400, max_header_bytes=150, max_value_count=12, max_integer_bits=40
)

texts = st.text(st.characters(exclude_categories=())) | st.just("é\ud83d\ude00" * 200)
arrays = np_strategies.arrays(
    np_strategies.boolean_dtypes()
    | np_strategies.integer_dtypes()
    | np_strategies.unsigned_integer_dtypes()
    | np_strategies.floating_dtypes()
    | np_strategies.complex_number_dtypes(),
    np_strategies.array_shapes(min_dims=0, min_side=0, max_side=3),
)
scalars = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats() | texts
messages = st.recursive(
    scalars | st.binary() | arrays | arrays.map(np.transpose),
    lambda children: st.lists(children, max_size=4) | st.dictionaries(texts, children, max_size=3),
    max_leaves=8,
)
# Almost valid headers exercise more of the decoder than random bytes do.
header_kinds = st.sampled_from(["array", "shared", "bytes", "text", "dict"])
headers = st.recursive(
    scalars | st.integers(-1, 9) | st.sampled_from(["<f8", "|b1", "|O", "<U1", "V8", 2**62]),
    lambda children: (
        st.lists(children, max_size=4) | st.dictionaries(header_kinds, children, max_size=2)
    ),
    max_leaves=8,
)


def encode_message(message, limits=wire.REPLY):
    return b"".join(wire.encode(message, limits))


def decode_message(data, limits=wire.REPLY):
    stream = io.BytesIO(data)

    def fill_buffer(buffer):
        if stream.readinto(buffer) < len(buffer):
            raise EOFError

    return wire.decode(fill_buffer, limits)


def build_frame(header, buffers=b"", declared_buffer_bytes=None):
    """Return the bytes of a message with a valid prefix and an arbitrary `header`."""
    if not isinstance(header, bytes):
        header = json.dumps(header).encode()
    magic = encode_message(None)[:4]
    sizes = struct.pack("<IQ", len(header), declared_buffer_bytes or len(buffers))
    return magic + sizes + header + buffers


def assert_plain_types(value):
    if type(value) is np.ndarray:
        assert value.dtype.kind in "biufc" and value.dtype.isnative
        assert value.flags.writeable and value.flags.c_contiguous and value.flags.owndata
    elif type(value) is dict:
        assert_plain_types(list(value.values()))
    elif type(value) is list:
        for item in value:
            assert_plain_types(item)
    else:
        assert type(value) in (type(None), bool, int, float, str, bytes)


def make_comparable(value):
    """Return `value` in a form that supports ==, also for arrays and NaN."""
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, repr(value.tolist())
    if isinstance(value, list):
        return [make_comparable(item) for item in value]
    if isinstance(value, dict):
        return {key: make_comparable(item) for key, item in value.items()}
    return repr(value)


@quick
@given(messages)
def test_decoding_inverts_encoding(message):
    decoded = decode_message(encode_message(message))
    assert_plain_types(decoded)
    assert make_comparable(decoded) == make_comparable(message)


@quick
@given(messages)
def test_encoder_and_decoder_apply_the_same_limits(message):
    try:
        data = encode_message(message, SMALL_LIMITS)
    except wire.MessageTooLargeError:
        with pytest.raises(wire.MessageTooLargeError):
            decode_message(encode_message(message), SMALL_LIMITS)
    else:
        assert make_comparable(decode_message(data, SMALL_LIMITS)) == make_comparable(message)


@quick
@given(messages, st.data())
def test_truncated_message_raises_eof_error(message, data):
    encoded = encode_message(message)
    length = data.draw(st.integers(0, len(encoded) - 1))
    with pytest.raises(EOFError):
        decode_message(encoded[:length])


@quick
@given(messages, st.lists(st.tuples(st.integers(0), st.integers(0, 255)), min_size=1, max_size=3))
def test_corrupted_message_decodes_to_plain_types_or_is_rejected(message, corruptions):
    data = bytearray(encode_message(message))
    for index, byte in corruptions:
        data[index % len(data)] = byte
    with contextlib.suppress(*DECODING_ERRORS):
        assert_plain_types(decode_message(data))


@settings(quick, max_examples=200)
@given(headers | st.binary(), st.binary(max_size=16))
def test_arbitrary_header_decodes_to_plain_types_or_is_rejected(header, buffers):
    with contextlib.suppress(*DECODING_ERRORS):
        assert_plain_types(decode_message(build_frame(header, buffers)))


INVALID_FRAMES = {
    "pickle": pickle.dumps(np.ones(3)),
    "object dtype": build_frame({"array": ["|O", 1]}, bytes(8)),
    "negative dimension": build_frame({"array": ["<f8", -1]}, bytes(8)),
    "bool dimension": build_frame({"array": ["<f8", True]}, bytes(8)),
    "short buffer": build_frame({"array": ["<f8", 10**7]}, bytes(8)),
    "long buffer": build_frame({"array": ["<f8", 1]}, bytes(9)),
    "huge empty array": build_frame({"array": ["<f8", 10**15, 0]}),
    "too many dimensions": build_frame({"array": ["<f8", *[1] * 33]}, bytes(8)),
    "shared array": build_frame({"shared": ["<f8", 1]}),
    "huge buffer": build_frame({"bytes": 2**60}, declared_buffer_bytes=2**60),
    "invalid UTF-8": build_frame({"text": 1}, b"\xff"),
    "deep nesting": build_frame(b"[" * 100_000),
    "long integer": build_frame(b"9" * 20),
}


@pytest.mark.parametrize("data", INVALID_FRAMES.values(), ids=INVALID_FRAMES)
def test_invalid_reply_is_rejected_before_a_large_allocation(data):
    tracemalloc.start()
    try:
        with pytest.raises((wire.DecodeError, wire.MessageTooLargeError)):
            decode_message(data)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 4 * 2**20  # The JSON parser allocates 3 MB before its recursion limit.


def test_bool_bytes_are_normalized():
    decoded = decode_message(build_frame({"array": ["|b1", 2]}, b"\x00\x07"))
    assert decoded.tobytes() == b"\x00\x01"


def test_tuples_numpy_scalars_and_array_subclasses_decode_to_plain_types():
    message = np.float32(0.5), np.int64(2), np.ma.array([1.0]), {"array": 1}
    decoded = decode_message(encode_message(message))
    assert_plain_types(decoded)
    assert make_comparable(decoded) == make_comparable([0.5, 2, np.array([1.0]), {"array": 1}])


def test_long_string_does_not_count_toward_the_header_limit():
    text = "x" * (wire.REPLY.max_header_bytes + 1)
    assert decode_message(encode_message(text)) == text


@pytest.mark.parametrize("value", [{1: 2}, {1}, 1j, np.array(["a"]), np.array([None]), len])
def test_unsupported_value_raises_type_error(value):
    with pytest.raises(TypeError):
        encode_message(value)


def test_huge_broadcast_view_and_cyclic_list_are_too_large():
    cyclic_list = []
    cyclic_list.append(cyclic_list)
    for value in (cyclic_list, np.broadcast_to(0.0, (10**6, 10**6)), np.broadcast_to(0.0, 10**7)):
        with pytest.raises(wire.MessageTooLargeError):
            encode_message(value)
