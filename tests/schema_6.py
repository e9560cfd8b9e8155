"""Adds an HTCondor job to a store of release 0.1.0, in that release's format."""

import sqlite3
import struct
from contextlib import closing

SCHEDD, JOB = "ap.lab", "7.0"
SUBMITTED, HOUR, GIB = 1_772_438_400, 3600, 1 << 30
DOCUMENT_ID = f"{SCHEDD}#{JOB}#{SUBMITTED}"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(fields):
    """Protocol Buffers, from a value for each field's number."""

    def encoded(tag, value):
        if isinstance(value, int):
            return varint(tag << 3) + varint(value)
        if isinstance(value, float):
            return varint(tag << 3 | 1) + struct.pack("<d", value)
        content = value.encode() if isinstance(value, str) else value
        return varint(tag << 3 | 2) + varint(len(content)) + content

    return b"".join(encoded(*field) for field in fields.items())


def add_attempt(database, number, is_last):
    """It held 8 CPUs and 64 GiB for two hours, and used one CPU and 1 GiB. Its facts name no scheduler."""
    key = JOB, SCHEDD, SUBMITTED + number / 2**20
    start = float(SUBMITTED + 3 * number * HOUR)
    end, seconds = start + 2 * HOUR, 2.0 * HOUR
    attempt = message({1: number, 2: 1, 3: 3 if is_last else 2, 4: seconds, 5: number * seconds, 6: number * seconds})
    record = message({
        1: "htcondor", 2: SCHEDD, 3: JOB, 4: JOB, 6: "fit", 7: "ann", 9: "physics",
        11: "COMPLETED" if is_last else "EVICTED", 14: key[2], 15: start, 16: end, 17: end, 18: seconds, 20: "n1",
        21: 8.0, 22: 8.0, 23: 64.0 * GIB, 25: seconds, 31: 1.0, 37: DOCUMENT_ID, 42: 1.0 * GIB, 46: attempt,
    })  # fmt: skip
    figures = SUBMITTED, 0, start, end, seconds, None, 1, 8, 0, seconds, GIB, None, 8, 64 * GIB, GIB
    packed = b"".join(varint(0 if figure is None else int(figure) << 1 | 1) for figure in figures)
    origin = message({1: SCHEDD, 2: "ann", 3: "physics"})
    facts = message({1: origin, 2: "n1", 3: JOB, 4: "fit", 5: 4 if is_last else 10, 6: 1, 7: packed})
    database.execute(
        "INSERT INTO runs VALUES (?, ?, ?, '7', NULL, NULL, NULL, 'ann', 'physics', ?, ?, ?, ?)",
        (*key, start, end, end, record),
    )
    database.execute("INSERT INTO facts VALUES (?, ?, ?, ?, ?)", (end, *key, facts))
    database.execute(
        "UPDATE exports SET (state, document_id) = (?, ?) WHERE (raw_id, cluster, submitted_at) = (?, ?, ?)",
        (*((1, DOCUMENT_ID) if is_last else (3, None)), *key),
    )


def add_condor_job(path):
    """It was evicted once, and has been exported. It is in no queue, so a server will not work it out again."""
    with closing(sqlite3.connect(path)) as database, database:
        for number in (0, 1):
            add_attempt(database, number, is_last=number == 1)
