"""An Outpost's Redis and PostgreSQL, written in its formats without an Outpost."""

import hashlib
import json
import os
import socket
import time
from contextlib import closing
from datetime import UTC, datetime

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from support.postern import REPOSITORY
from support.postgres import postgres_url
from support.tenant import TOPIC, unique

SECRET = "aes-secret-of-the-old-outpost"
READER_PASSWORD = "password-of-the-reader"
LONG_AGO = 1_700_000_000  # Seconds, like every time here.
RETRY_QUEUE = "rsmq:deliverymq-retry"


def encrypt(value, secret=SECRET):
    nonce = os.urandom(12)
    key = hashlib.md5(secret.encode()).hexdigest().encode()
    return nonce + AESGCM(key).encrypt(nonce, json.dumps(value).encode(), None)


def escape(name):
    """As in key names from v1.11."""
    return "".join(f"%{ord(c):02X}" if c in "%:{}" else c for c in name)


def rfc3339(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def literal(value):
    return "NULL" if value is None else "'{}'".format(str(value).replace("'", "''"))


def ask_redis(port, words):
    """Unlike redis-cli, it takes any bytes. Returns a string, or else the reply's first line."""
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    request = b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)
    with closing(socket.create_connection(("127.0.0.1", port))) as connection:
        connection.sendall(request)
        with connection.makefile("rb") as stream:
            line = stream.readline().strip()
            if line.startswith(b"-MOVED"):
                return ask_redis(int(line.rpartition(b":")[2]), words)
            assert not line.startswith(b"-"), line
            if line.startswith(b"$"):
                return None if line == b"$-1" else stream.read(int(line[1:]))
            return line


class OutpostData:
    """`settings` reach it only as a role and an ACL user that cannot write."""

    def __init__(self, postgres, database, redis_servers, deployment_id=None):
        self._postgres = postgres
        self._redis_port = redis_servers[0].port
        self._prefix = f"{deployment_id}:" if deployment_id else ""
        self._rows = []
        self.database = database
        reader = unique("reader")
        self.sql(
            "DROP TABLE IF EXISTS events, attempts;"
            + (REPOSITORY / "bench/outpost_log.sql").read_text()
            + f"CREATE ROLE {reader} LOGIN PASSWORD '{READER_PASSWORD}';"
            + f"GRANT SELECT ON events, attempts TO {reader}"
        )
        for server in redis_servers:
            rights = ["on", f">{READER_PASSWORD}", "~*", "+@read", "+cluster|slots"]
            server.call("ACL", "SETUSER", "reader", *rights)
        self.settings = {
            "POSTGRES_URL": postgres_url(postgres.port, self.database, reader, READER_PASSWORD),
            "REDIS_HOST": "127.0.0.1",
            "REDIS_PORT": self._redis_port,
            "REDIS_USERNAME": "reader",
            "REDIS_PASSWORD": READER_PASSWORD,
            "REDIS_CLUSTER_ENABLED": "true" if len(redis_servers) > 1 else None,
            "AES_ENCRYPTION_SECRET": SECRET,
            "DEPLOYMENT_ID": deployment_id,
        }

    def sql(self, statements):
        return self._postgres.sql(statements, self.database)

    def redis(self, command, key, *words):
        return ask_redis(self._redis_port, [command, self._prefix + key, *words])

    def _put(self, key, fields):
        self.redis("DEL", key)
        words = [w for name, value in fields.items() if value is not None for w in (name, value)]
        self.redis("HSET", key, *words)

    def put_tenant(self, tenant, spell=str, **fields):
        own = {"id": tenant, "entity": "tenant", "created_at": LONG_AGO * 1000}
        self._put(f"tenant:{{{spell(tenant)}}}:tenant", own | fields)

    def put_destination(self, tenant, name, url, secret="whsec_c2VjcmV0", spell=str, **fields):
        topics, filter_ = fields.pop("topics", ["*"]), fields.pop("filter", None)
        own = {
            "id": name,
            "entity": "destination",
            "type": "webhook",
            "topics": ",".join(topics),
            "filter": filter_ and json.dumps(filter_),
            "config": json.dumps({"url": url}),
            "credentials": encrypt({"secret": secret}),
            "created_at": LONG_AGO * 1000,
            "updated_at": LONG_AGO * 1000,
        } | fields
        self._put(f"tenant:{{{spell(tenant)}}}:destination:{spell(name)}", own)
        summary = {"id": name, "type": own["type"], "topics": topics, "filter": filter_}
        self.redis("HSET", f"tenant:{{{spell(tenant)}}}:destinations", name, json.dumps(summary))

    def delete_destination(self, tenant, name):
        self.redis("HDEL", f"tenant:{{{tenant}}}:destinations", name)
        self.redis("HSET", f"tenant:{{{tenant}}}:destination:{name}", "deleted_at", now_ms())

    def delete_tenant(self, tenant):
        self.redis("DEL", f"tenant:{{{tenant}}}:destinations")
        self.redis("HSET", f"tenant:{{{tenant}}}:tenant", "deleted_at", now_ms())

    def event(self, tenant, event_id, matched, at=LONG_AGO, data='{"n": 1}', **options):
        """Like attempt(), it reaches the database at commit()."""
        event = {
            "tenant_id": tenant,
            "topic": TOPIC,
            "eligible_for_retry": True,
            "id": event_id,
            "time": rfc3339(at),
            "data": data,
            "metadata": json.dumps(options.get("metadata", {})),
            "matched_destination_ids": "{" + ",".join(map(json.dumps, matched)) + "}",
        }
        if options.get("has_row", True):
            self._rows.append(("events", event))
        return event

    def attempt(self, event, destination, number, code, at, /, **columns):
        own = {name: event[name] for name in ["tenant_id", "topic", "eligible_for_retry"]}
        own |= {f"event_{name}": event[name] for name in ["id", "time", "data", "metadata"]}
        own |= {
            "id": unique("attempt"),
            "destination_id": destination,
            "destination_type": "webhook",
            "status": "success" if code == 200 else "failed",
            "time": rfc3339(at),
            "attempt_number": number,
            "manual": False,
            "code": code,
            "response_data": json.dumps({"status": code, "body": "said"}),
        }
        self._rows.append(("attempts", own | columns))

    def commit(self):
        self.sql(
            "".join(
                f"INSERT INTO {table} ({','.join(row)})"
                f" VALUES ({','.join(map(literal, row.values()))});"
                for table, row in self._rows
            )
        )
        self._rows = []

    def plan_retry(self, event, destination, due):
        """Returns its name in the queue."""
        name = os.urandom(16).hex()
        task = {"EventID": event["id"], "TenantID": event["tenant_id"], "Telemetry": None}
        task["DestinationID"] = destination
        self.redis("HSET", f"{RETRY_QUEUE}:Q", name, json.dumps(task))
        self.redis("ZADD", RETRY_QUEUE, int(due * 1000), name)
        return name

    def stop(self):
        """As if Outpost had last polled its retries an hour ago."""
        if dump := self.redis("DUMP", RETRY_QUEUE):
            self.redis("RESTORE", RETRY_QUEUE, 0, dump, "REPLACE", "IDLETIME", 3600)


def start_import(server, old, *flags):
    lines = [f"{name}={value}\n" for name, value in old.settings.items() if value is not None]
    (server.directory / "outpost.env").write_text("".join(lines))
    return server.command("import", "outpost", "--from", "outpost.env", *flags)


def now_ms():
    return int(time.time() * 1000)
