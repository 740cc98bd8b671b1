"""What a power cut leaves of a folder, worked out from the journal of tests/shims/disk.c.

It promises only what POSIX does. A change to a file is safe once that file has been synced, and a
name once the folder has. Of all else, each sector and each name survives by chance."""

from dataclasses import dataclass, field

SECTOR_BYTES = 512


@dataclass
class Change:
    kind: str
    name: str
    number: int
    data: bytes
    end: int  # In the journal.


def read_journal(path):
    changes = []
    with path.open("rb") as journal:
        while line := journal.readline():
            kind, name, number, length = line.decode().split()
            data = journal.read(int(length))
            changes.append(Change(kind, name, int(number), data, journal.tell()))
    return changes


def _resize(content, size):
    content[size:] = bytes(max(size - len(content), 0))


def _write(content, offset, data):
    if offset > len(content):
        _resize(content, offset)
    content[offset : offset + len(data)] = data


def _sectors(change):
    start, end = change.number, change.number + len(change.data)
    for edge in range(start - start % SECTOR_BYTES, end, SECTOR_BYTES):
        first = max(edge, start)
        yield first, change.data[first - start : edge + SECTOR_BYTES - start]


@dataclass
class _File:
    synced: bytearray = field(default_factory=bytearray)
    unsynced: list[Change] = field(default_factory=list)

    def settle(self, survives):
        for change in self.unsynced:
            if change.kind == "truncate":
                if survives():
                    _resize(self.synced, change.number)
                continue
            for offset, data in _sectors(change):
                if survives():
                    _write(self.synced, offset, data)
        self.unsynced = []
        return self.synced


def files_after(changes, survives):
    """Returns each file's content by its name. survives() decides for whatever is unsynced."""
    named, safely_named = {}, {}
    for change in changes:
        if change.name == ".":
            safely_named = dict(named)
            continue
        file = named.setdefault(change.name, _File())
        match change.kind:
            case "write" | "truncate":
                file.unsynced.append(change)
            case "sync":
                file.settle(lambda: True)
            case "failed-sync":  # Linux takes those pages for clean, and never writes them.
                file.unsynced = []
            case "unlink":
                del named[change.name]
            case "rename":
                named[change.data.decode()] = named.pop(change.name)
    found = {
        name: (named if survives() else safely_named).get(name)
        for name in sorted(named.keys() | safely_named.keys())
    }
    return {name: file.settle(survives) for name, file in found.items() if file}
