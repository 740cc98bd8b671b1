"""A store of either kind as a file in tests/fixtures, and the server that runs on one."""

import io
import lzma
import re
import tarfile

from support.postern import REPOSITORY
from support.postgres import postgres_url
from support.programs import run
from support.receiver import Endpoint, Receiver
from support.server import Server
from support.stored import Stored

FIXTURES = REPOSITORY / "tests/fixtures"
DEPLOYMENT = "fixture"
# Long ago, so that every run shows that a fixture's age does not matter.
WRITTEN_AT = "2024-01-15T09:30:00Z"
# It is never looked up. A stored URL can have no port, so the receiver is given as the proxy.
ORIGIN = "http://receiver.invalid"
SINK_PATH = "/operator"

# Every fixture needs these, so they must never change.
SECRETS = {
    "API_JWT_SECRET": "dummy JWT secret of the fixtures",
    "AES_ENCRYPTION_SECRET": "dummy AES secret of the fixtures",
    "DEPLOYMENT_ID": DEPLOYMENT,
}


class Site(Receiver):
    """A receiver whose paths are the same in every run."""

    def at(self, path, *behaviours):
        return self._endpoints.setdefault(path, Endpoint(self.origin, behaviours))

    @property
    def settings(self):
        return {
            "DESTINATIONS_WEBHOOK_PROXY_URL": self.origin,
            "DESTINATIONS_BLOCK_PRIVATE_ADDRESSES": "false",
            "DESTINATIONS_ALLOW_CUSTOM_ENDPOINTS": "true",
            "OPERATOR_EVENTS_HTTP_URL": self.origin + SINK_PATH,
            "OPERATOR_EVENTS_TOPICS": "alert.destination.disabled",
        }


class Embedded:
    kind = "embedded"
    suffix = ".tar.xz"
    unwritten_tables = ("probe",)  # Only a failed commit leaves a row.

    def __init__(self, directory):
        self.server = Server(directory)
        self.server.settings |= SECRETS
        self.stored = Stored(self.server)

    def version(self):
        return int(self.stored.sql("PRAGMA user_version")[0])

    def tables(self):
        return self.stored.sql("SELECT name FROM sqlite_schema WHERE type = 'table'")

    def schema(self):
        both = "SELECT * FROM main.sqlite_schema UNION ALL SELECT * FROM indexes.sqlite_schema"
        return sorted(self.stored.sql(f"SELECT sql FROM ({both}) WHERE sql NOT NULL"))

    def pack(self):
        """As a crash left it, with its write-ahead logs."""
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            for path in sorted(self.server.data_dir.iterdir()):
                member = tarfile.TarInfo(path.name)  # Which has no owner and no date.
                member.size = path.stat().st_size
                archive.addfile(member, io.BytesIO(path.read_bytes()))
        return packed.getvalue()

    def unpack(self, packed):
        self.server.data_dir.mkdir(mode=0o700)
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            for member in archive:
                (self.server.data_dir / member.name).write_bytes(archive.extractfile(member).read())

    def close(self):
        self.server.close()


class OnPostgres:
    kind = "postgres"
    suffix = ".sql.xz"
    unwritten_tables = ()

    def __init__(self, directory, postgres):
        self._postgres = postgres
        self._url = postgres_url(postgres.port)
        self.server = Server(directory, SECRETS | {"POSTGRES_URL": self._url})
        self.server.settings["RETRY_VISIBILITY_TIMEOUT_SECONDS"] = 3
        self.stored = Stored(self.server, postgres)

    def version(self):
        return int(self.stored.sql("SELECT max(version) FROM migrations")[0])

    def tables(self):
        return self.stored.sql("SELECT tablename FROM pg_tables WHERE schemaname = current_schema")

    def _dump(self, *flags):
        """Without its comments, and the commands that only a recent psql knows."""
        arguments = [f"--schema=postern_{DEPLOYMENT}", "--no-owner", "--no-privileges", *flags]
        dump = run("pg_dump", [*arguments, self._url], self.server.directory)
        return re.sub(r"(?m)^(--|\\(un)?restrict ).*\n?", "", dump)

    def schema(self):
        return self._dump("--schema-only").splitlines()

    def pack(self):
        # These hold this machine's name, and times by its true clock.
        self.stored.sql(
            f"UPDATE nodes SET name = 'node:3333', seen_at = '{WRITTEN_AT}';"
            f"UPDATE owners SET expires_at = '{WRITTEN_AT}';"
            f"UPDATE migrations SET applied_at = '{WRITTEN_AT}'"
        )
        return self._dump().encode()

    def unpack(self, packed):
        (self.server.directory / "dump.sql").write_bytes(packed)
        arguments = ["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file=dump.sql", self._url]
        run("psql", arguments, self.server.directory)

    def close(self):
        self.server.close()
        self._postgres.sql(f"DROP SCHEMA IF EXISTS postern_{DEPLOYMENT} CASCADE")


def archive_path(store, version):
    return FIXTURES / str(version) / f"{store.kind}{store.suffix}"


def record_path(store, version):
    """What the API answered, and what was waiting."""
    return FIXTURES / str(version) / f"{store.kind}.json"


def restore(store, version):
    store.unpack(lzma.decompress(archive_path(store, version).read_bytes()))
