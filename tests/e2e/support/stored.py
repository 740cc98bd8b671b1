"""Looking into a server's store, whichever kind it is."""

import io
import itertools
import sqlite3
from contextlib import closing

TWO_DAYS = 2 * 24 * 3600 * 10**6
UUID_BYTES = 16
HISTORY = ["events", "attempts", "undelivered"]
SHARED_INDEXES = ["events_by_destination", "taken_ids"]
EMBEDDED_INDEXES = ["events_by_id", "attempts_by_id", "attempts_by_event"]


def _unpack_int(stream):
    value = 0
    for shift in itertools.count(0, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return (value >> 1) ^ -(value & 1)


def _seqs_in_block(seq, others):
    yield seq
    stream = io.BytesIO(others)
    while stream.tell() < len(others):
        _time, step, id_length = (_unpack_int(stream) for _ in range(3))
        stream.read(id_length if id_length >= 0 else -1 - id_length + UUID_BYTES)
        seq += step
        yield seq


class Stored:
    def __init__(self, server, postgres=None):
        self._server = server
        self._postgres = postgres
        self.is_shared = postgres is not None

    def sql(self, statement):
        """Returns the first column, as text. An embedded store must be stopped to be written."""
        if self._postgres:
            schema = f"postern_{self._server.settings['DEPLOYMENT_ID']}"
            return self._postgres.sql(f"SET search_path = {schema}; {statement}")
        folder = self._server.data_dir
        with closing(sqlite3.connect(folder / "postern.db", isolation_level=None)) as database:
            database.execute("ATTACH ? AS indexes", [str(folder / "index.db")])
            return [str(row[0]) for row in database.execute(statement)]

    def count(self, rows):
        return int(self.sql(f"SELECT count(*) FROM {rows}")[0])

    def indexed_seqs(self, index):
        """In order, from one of the embedded store's indexes, packed or not."""
        if index in EMBEDDED_INDEXES:
            return sorted(map(int, self.sql(f"SELECT seq FROM {index}")))
        blocks = self.sql(
            f"SELECT seq || ' ' || hex(others) FROM stream_blocks WHERE name = '{index}'"
        )
        return sorted(
            seq
            for first, others in (block.split(" ") for block in blocks)
            for seq in _seqs_in_block(int(first), bytes.fromhex(others))
        )

    def age_events(self):
        """By two days."""
        self.sql(f"UPDATE events SET accepted_at = accepted_at - {TWO_DAYS}")
        if self.is_shared:
            self.sql(f"UPDATE taken_ids SET taken_at = taken_at - {TWO_DAYS}")

    def history_rows(self):
        """In all the tables that hold a part of it. A block counts for each position in it."""
        tables = HISTORY + (SHARED_INDEXES if self.is_shared else EMBEDDED_INDEXES)
        counts = [f"(SELECT count(*) FROM {table})" for table in tables]
        if not self.is_shared:
            counts.append("(SELECT ifnull(sum(count), 0) FROM stream_blocks)")
        return int(self.sql(f"SELECT {' + '.join(counts)}")[0])
