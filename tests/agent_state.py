"""Reads an agent's spool and journal without its code; docs/contributors/architecture.md has their formats."""

import ctypes
import struct
from contextlib import suppress

COPIES, SUMMARIES, ENDED_AT = 8, 7, 6


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data):
    """A Protocol Buffers message as lists of values by number. A damaged one raises a LookupError."""
    found, at = {}, 0
    while at < len(data):
        tag, at = varint(data, at)
        if tag & 7 == 0:
            value, at = varint(data, at)
        else:
            length, at = varint(data, at) if tag & 7 == 2 else ({1: 8}[tag & 7], at)
            value, at = data[at:][:length], at + length
        if at > len(data) or tag < 8:
            raise LookupError("damaged")
        found.setdefault(tag >> 3, []).append(value)
    return found


def expanded(frame):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    room = ctypes.create_string_buffer(1 << 16)
    size = zstd.ZSTD_decompress(room, ctypes.c_size_t(len(room)), frame, ctypes.c_size_t(len(frame)))
    if size < 0:
        raise LookupError("damaged")
    return room.raw[:size]


def job_of(usage):
    return int(fields(fields(usage)[1][0])[3][0])


def spooled(state):
    """The job in each sound file of the spool."""
    found = {}
    for path in sorted(state.glob("spool/*.usage")):
        with suppress(LookupError, FileNotFoundError):
            found[path] = job_of(expanded(fields(path.read_bytes())[COPIES][0]))
    return found


def finished_in_journal(state):
    found = set()
    with suppress(LookupError, FileNotFoundError, struct.error):
        rest = (state / "journal").read_bytes()
        while 0 < (length := struct.unpack_from("<I", rest)[0]) <= len(rest) - 4:
            summaries = fields(rest[4:][:length]).get(SUMMARIES, [])
            found |= {job_of(usage) for usage in summaries if ENDED_AT in fields(usage)}
            rest = rest[4:][length:]
    return found
