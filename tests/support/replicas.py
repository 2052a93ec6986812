"""Replicas as on separate machines: each has its own folder, and they share only the database and keys."""

import asyncio
import signal
from contextlib import suppress

from tests.support import databases
from tests.support.server import Server, write_config
from tests.support.waiting import eventually

SHARED_KEYS = {"SAYSO_ADMIN_KEY": "the-shared-admin-key", "SAYSO_AUDIT_KEY": "the-shared-audit-key"}
SLOW_COMMITS = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"


def slow_commits_of(table, when="true"):
    """SQL, after which a commit that adds to the table takes a while, and goes through without its sender."""
    return (
        "CREATE FUNCTION linger() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(0.7); RETURN NULL; END' "
        f"LANGUAGE plpgsql; CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON {table} "
        f"DEFERRABLE INITIALLY DEFERRED FOR EACH ROW WHEN ({when}) EXECUTE FUNCTION linger()"
    )


class Replicas(list):
    def __init__(self, folder, postgres, config, database=None):
        self._folder, self._postgres, self.config = folder, postgres, config
        self._cables = []
        self.database = database or postgres.migrated_database()

    def prepare(self, env=None, **options):
        """One that has not been started."""
        (folder := self._folder / f"replica-{len(self)}").mkdir()
        databases.give(folder, self._postgres, self.database)
        write_config(folder, self.config)
        self.append(server := Server(folder, SHARED_KEYS | (env or {}), **options))
        return server

    async def add(self, count=1, env=None, **options):
        """In turn, so that the first leads."""
        for _ in range(count):
            await self.prepare(env, **options).start()
        return self

    async def add_behind_a_cable(self, **env):
        cable = await Cable(self._postgres.port).open()
        self._cables.append(cable)
        await self.add(env={"SAYSO_DATABASE_URL": self._postgres.url(self.database, cable.port), **env})
        return self[-1], cable

    def query(self, statement, *parameters):
        return self[0].query(statement, *parameters)

    async def owner_of(self, run):
        """The replica that advances it, once one does."""
        mine = "SELECT owner FROM runs WHERE id = ? AND owner IS NOT NULL"
        [(owner,)] = await eventually(lambda: self.query(mine, run.id))
        return self.with_process(owner)[0]

    def with_process(self, process_id):
        return [one for one in self if list(one.folder.glob(f".sayso/*-processes/{process_id}"))]

    async def close(self):
        for server in self:
            with suppress(ProcessLookupError, AttributeError):
                server.process.send_signal(signal.SIGCONT)
        await asyncio.gather(*(server.stop() for server in self))
        for cable in self._cables:
            cable.close()
        databases.drop(server.folder for server in self)


class Cable:
    """A TCP relay to the database, which a test can cut, or stall by clearing `flows`."""

    def __init__(self, port):
        self._target, self._writers, self.is_cut = port, set(), False
        self.flows = asyncio.Event()
        self.flows.set()

    async def open(self):
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def cut(self):
        """New connections are refused too, until `mend`."""
        self.is_cut = True
        for writer in self._writers:
            writer.transport.abort()

    def mend(self):
        self.is_cut = False

    def close(self):
        self.flows.set()
        self.cut()
        self._server.close()

    async def _relay(self, reader, writer):
        ends = [writer]
        try:
            with suppress(OSError):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
                ends.append(far_writer)
                self._writers.update(ends)
                if not self.is_cut:
                    await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
        finally:
            self._writers.difference_update(ends)
            for end in ends:
                end.transport.abort()

    async def _copy(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                await self.flows.wait()
                writer.write(data)
                await writer.drain()
        writer.close()
