"""Whatever was acknowledged survives a power cut, an I/O error and a stalled disk."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.client import ids
from support.power import files_after, read_journal
from support.server import Server
from support.shims import INDEX_LOG, STORE_LOG, Disk
from support.stored import Stored
from support.tenant import Tenant
from support.waiting import assert_stays, wait_until

pytestmark = pytest.mark.embedded


class Recording:
    """A server on a disk with a journal, and how long that was when each promise was made."""

    def __init__(self, server, receiver, **settings):
        self.server = server
        self.disk = Disk(server.data_dir, server.directory)
        self._journal = self.disk.start_journal()
        server.start(**self.disk.settings, **settings)
        self.tenant = Tenant(server.api, receiver)
        self.live, self.paused = self.tenant.add_webhook(), self.tenant.add_webhook()
        self.paused.pause()
        self.ready_at = self.position()
        self.accepted_at = {}
        self.erased_at = {}

    def position(self):
        return self._journal.stat().st_size

    def try_publish(self, event_id, size=100):
        response = self.tenant.try_publish(id=event_id, data={"text": event_id.ljust(size)})
        if response.status == 202:
            self.accepted_at[event_id] = self.position()
        return response

    def publish(self, count, size=100):
        for _ in range(count):
            self.try_publish(f"event-{len(self.accepted_at)}", size).expect(202)

    def add_and_erase_a_tenant(self):
        doomed = Tenant(self.server.api, self.tenant.receiver)
        doomed.add_webhook()
        for _ in range(5):
            doomed.publish(data={"text": f"<{doomed.id}>" * 200})
        wait_until(lambda: self.server.api.delete(f"{doomed.path}?erase=true").status == 200, "it")
        self.erased_at[doomed.id] = self.position()

    def end(self):
        """The disk is stalled first, or the kill could come between a write and its record."""
        with self.disk.stalled():
            changes = wait_until(self._whole_journal, "the journal to account for every file")
            self.server.crash()
        return changes

    def _whole_journal(self):
        changes = read_journal(self._journal)
        expected = files_after(changes, lambda: True)
        # A shared-memory file is written through a mapping, and is made anew at each start.
        actual = {path.name: path.read_bytes() for path in self.server.data_dir.iterdir()}
        names = [name for name in expected | actual if not name.endswith("-shm")]
        is_whole = all(
            name in actual and expected.get(name, b"").startswith(actual[name]) for name in names
        )
        return is_whole and changes

    def assert_survives_cut_after(self, changes, survives):
        cut = changes[-1].end
        with closing(Server(self.server.directory / "after")) as server:
            shutil.rmtree(server.directory, ignore_errors=True)
            server.data_dir.mkdir(parents=True)
            for name, content in files_after(changes, survives).items():
                (server.data_dir / name).write_bytes(content)
            server.start(AES_ENCRYPTION_SECRET=self.server.settings["AES_ENCRYPTION_SECRET"])
            if cut >= self.ready_at:
                self._assert_promises_kept(server, cut)
            assert server.logged("rebuilding the indexes") == []
            server.stop()
            assert_sound(Stored(server))

    def _assert_promises_kept(self, server, cut):
        promised = {event_id for event_id, end in self.accepted_at.items() if end <= cut}
        found = server.api.all_models("/events", tenant_id=self.tenant.id, limit=1000)
        assert promised <= set(ids(found)), "an acknowledged event is gone"
        assert all(event["data"]["text"].strip() == event["id"] for event in found)
        for tenant_id, end in self.erased_at.items():
            assert end > cut or server.api.models("/events", tenant_id=tenant_id) == []

        self.paused.endpoint.requests.clear()
        self.paused.resume(server.api)
        wait_until(lambda: promised <= set(self.paused.endpoint.event_ids()), "the waiting work")
        wait_until(lambda: Stored(server).count("pending") == 0, "every delivery to end")


def assert_sound(stored):
    """Both files are whole, and agree on all that the index says it covers."""
    assert stored.sql("PRAGMA integrity_check") == ["ok"]
    for table in ("events", "attempts"):
        rows = f"SELECT seq FROM {table} WHERE seq <= (SELECT watermark FROM progress) ORDER BY 1"
        leaving = set(map(int, stored.sql(f"SELECT seq FROM leaving_{table}")))
        kept = [seq for seq in map(int, stored.sql(rows)) if seq not in leaving]
        for key in ("id", "time", "tenant"):
            indexed = stored.indexed_seqs(f"{table}_by_{key}")
            assert [seq for seq in indexed if seq not in leaving] == kept


def by_chance(seed):
    """Nothing unsynced survives, or some of it, or nearly all."""
    chance = random.Random(seed)
    share = [0, 0.5, 0.98][seed % 3]
    return lambda: chance.random() < share


def record_a_life(server, receiver):
    """From an empty folder, through checkpoints, an erasure and a restart."""
    recording = Recording(server, receiver, AES_ENCRYPTION_SECRET=None)
    recording.publish(5)
    recording.add_and_erase_a_tenant()
    recording.publish(5, size=900_000)
    server.restart()
    recording.publish(5)
    return recording, recording.end()


def test_a_power_cut_at_any_moment_loses_nothing(unstarted_server, receiver, request):
    recording, changes = record_a_life(unstarted_server, receiver)
    # The most is unsynced just before a sync, and the most is promised just after an answer.
    promises = {*recording.accepted_at.values(), *recording.erased_at.values()}
    cuts = [
        count
        for count in range(1, len(changes))
        if changes[count].kind == "sync" or changes[count - 1].end in promises
    ]
    if not request.config.getoption("thorough"):
        cuts = random.Random(1).sample(cuts, 5)
    for count in [*cuts, len(changes)]:
        print("cut after", count, "of", len(changes))
        recording.assert_survives_cut_after(changes[:count], by_chance(count))


def test_that_check_fails_on_a_disk_that_ignores_syncs(unstarted_server, receiver):
    recording = Recording(unstarted_server, receiver)
    recording.publish(3)
    changes = [
        change
        for change in recording.end()
        if change.kind != "sync" or change.end <= recording.ready_at
    ]
    with pytest.raises(AssertionError, match="an acknowledged event is gone"):
        recording.assert_survives_cut_after(changes, lambda: False)


@pytest.mark.thorough
def test_an_event_that_a_killed_server_left_unsynced_is_synced_before_it_counts(
    unstarted_server, receiver
):
    """Its publisher sends it again, and the answer that it is a duplicate is a promise too."""
    server = unstarted_server
    recording = Recording(server, receiver)
    recording.live.delete()
    with recording.disk.stalled(["sync"]), ThreadPoolExecutor() as pool:
        pool.submit(recording.try_publish, "twice")
        recording.disk.wait_for_held_call()
        server.crash()
    server.start()
    assert recording.try_publish("twice").expect(202)["duplicate"]
    recording.assert_survives_cut_after(recording.end(), lambda: False)


@pytest.mark.parametrize(
    ("call", "name"),
    [("write", STORE_LOG), ("sync", STORE_LOG)]
    + [
        pytest.param(call, name, marks=pytest.mark.thorough)
        for name in ("postern.db", "index.db", INDEX_LOG)
        for call in ("write", "sync")
    ]
    + [
        pytest.param("read", name, marks=pytest.mark.thorough) for name in ("postern.db", STORE_LOG)
    ],
)
def test_one_io_error_loses_nothing_and_needs_no_restart(unstarted_server, receiver, call, name):
    recording = Recording(unstarted_server, receiver)
    recording.publish(2)
    has_failed = recording.disk.fail_once(call, name)
    assert recording.try_publish("unlucky").status in (202, 503)
    while not has_failed():
        try:
            recording.add_and_erase_a_tenant()  # Which uses every file in every way.
        except AssertionError:
            assert call == "read" and has_failed(), "only the request that met the error may fail"

    recording.publish(2)
    wait_until(lambda: unstarted_server.api.get("/healthz").status == 200, "health")
    wait_until(
        lambda: recording.accepted_at.keys() <= set(recording.live.endpoint.event_ids()), "all"
    )
    recording.assert_survives_cut_after(recording.end(), lambda: False)


def test_pages_that_a_failed_flush_dropped_are_copied_again(unstarted_server, receiver):
    """The checkpoint is held until a commit has overtaken it, so that it is only a partial one."""
    recording = Recording(unstarted_server, receiver)
    with recording.disk.stalled(["write"], ["postern.db"]):
        recording.publish(4, size=900_000)
        recording.disk.wait_for_held_call()
        recording.publish(1)
        recording.disk.fail_once("sync", "postern.db")
    unstarted_server.process.wait_for("cannot copy the store's log")
    unstarted_server.restart()  # Which removes the log.
    recording.assert_survives_cut_after(recording.end(), lambda: False)


def test_a_request_whose_read_fails_may_be_sent_again(unstarted_server, receiver, tmp_path):
    server = unstarted_server
    disk = Disk(server.data_dir, tmp_path)
    server.start(**disk.settings)
    tenant = Tenant(server.api, receiver)
    tenant.add_webhook().disable()
    tenant.publish(data={"text": "x" * 100_000})

    def meet_the_error():
        """A thread in the background may get to it first."""
        server.restart()
        server.api.get("/events/none").expect_error(404)  # It is to fail on a row, not the schema.
        disk.fail_once("read", "postern.db")
        response = server.api.get("/events")
        return response.status != 200 and response

    refused = wait_until(meet_the_error, "a request to meet the error")
    refused.expect_error(503)
    assert refused.headers["retry-after"]
    assert len(tenant.events()) == 1


@pytest.mark.parametrize("is_long", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_on_a_stalled_disk_publishes_wait_and_reads_go_on(unstarted_server, receiver, is_long):
    api = unstarted_server.api
    recording = Recording(unstarted_server, receiver)
    recording.publish(1)
    with ThreadPoolExecutor() as pool, recording.disk.stalled(["sync"]):
        waiting = pool.submit(recording.try_publish, "waits")
        recording.disk.wait_for_held_call()
        assert_stays(waiting.done, False, seconds=0.3)
        assert ids(recording.tenant.events()) == ["event-0"]
        assert api.at_root().get("/livez").status == 200
        if is_long:
            wait_until(lambda: api.get("/healthz").status == 503, "the stall to be reported")
    waiting.result().expect(202)
    wait_until(lambda: api.get("/healthz").status == 200, "health")
    recording.live.wait_for_attempts(2)
    assert recording.live.endpoint.event_ids() == ["event-0", "waits"]
