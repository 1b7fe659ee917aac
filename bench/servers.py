"""Throw-away servers, and connections that stay open so that no timing includes connecting."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

SETTINGS = """
listen_addresses = ''
shared_buffers = 512MB
max_wal_size = 8GB
checkpoint_timeout = 1h
autovacuum = off
wal_level = logical
max_worker_processes = 16
max_locks_per_transaction = 512
wal_retrieve_retry_interval = 100ms
client_min_messages = warning
"""
PSQL = ["psql", "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"]
END_MARK = "-- end --"
PATIENCE = 600


def run(*command: str | Path, script: str = "") -> str:
    done = subprocess.run(command, input=script, text=True, capture_output=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed: {done.stderr}")
    return done.stdout


class Database:
    """A connection to a database."""

    def __init__(self, server: Server, name: str) -> None:
        self.conninfo = f"host={server.home} user=postgres dbname={name}"
        self.uri = f"postgresql://postgres@/{name}?host={server.home}"
        self.open()

    def open(self) -> None:
        self._psql = subprocess.Popen([*PSQL, self.conninfo], text=True, bufsize=1,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, script: str) -> None:
        assert self._psql.stdin
        self._psql.stdin.write(f"{script};\n\\echo {END_MARK}\n")

    def receive(self) -> str:
        assert self._psql.stdout
        output = ""
        while (line := self._psql.stdout.readline()).strip() != END_MARK:
            if not line:
                raise SystemExit(f"a statement failed on {self.conninfo}")
            output += line
        return output.strip()

    def sql(self, script: str) -> str:
        self.send(script)
        return self.receive()

    def timed(self, script: str) -> float:
        start = time.monotonic()
        self.sql(script)
        return time.monotonic() - start

    def wait_for(self, query: str) -> str:
        """The query's first output that is not empty."""
        deadline = time.monotonic() + PATIENCE
        while not (output := self.sql(query)):
            if time.monotonic() > deadline:
                raise SystemExit(f"gave up waiting for: {query}")
            time.sleep(0.02)
        return output

    def pgbench(self, *options: str) -> str:
        return run("pgbench", *options, self.conninfo)

    def close(self) -> None:
        self._psql.communicate()


class Server:
    """A running server, reachable only through a socket in its own folder."""

    def __init__(self, home: Path, settings: str) -> None:
        self.home = home
        self._databases: dict[str, Database] = {}
        home.mkdir(mode=0o700)
        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8",
            "--no-locale", home / "data")
        with open(home / "data" / "postgresql.conf", "a", encoding="utf-8") as conf:
            conf.write(f"{SETTINGS}unix_socket_directories = '{home}'\n{settings}")
        run("pg_ctl", "start", "--silent", "--pgdata", home / "data", "--log", home / "log")
        self.admin = Database(self, "postgres")

    def create_database(self, name: str) -> Database:
        self.admin.sql(f"CREATE DATABASE {name}")
        self._databases[name] = Database(self, name)
        return self._databases[name]

    def drop_databases(self) -> None:
        while self._databases:
            name, database = self._databases.popitem()
            database.close()
            self.admin.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def restart(self) -> None:
        databases = [self.admin, *self._databases.values()]
        for database in databases:
            database.close()
        run("pg_ctl", "restart", "--silent", "--pgdata", self.home / "data",
            "--log", self.home / "log")
        for database in databases:
            database.open()

    def stop(self) -> None:
        run("pg_ctl", "stop", "--silent", "--mode=immediate", "--pgdata", self.home / "data")
