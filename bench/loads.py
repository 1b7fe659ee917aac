"""The initial load, beside other ways to copy a database."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from followers import Replicat, Subscription, add_extract, require_equal
from servers import Database, run
from trials import EVENTS, Stage, Times, insert_events

JOBS = "2"
INDEXES = "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'"


@dataclass
class Copy:
    """One contestant's turn. It leaves the source as it was, lest a dump have more to copy."""

    source: Database
    target: Database
    tables: list[str]
    folder: Path
    seconds: float = 0

    @contextmanager
    def timed(self) -> Iterator[None]:
        self.source.sql("CHECKPOINT")
        self.target.sql("CHECKPOINT")
        start = time.monotonic()
        yield
        self.seconds = time.monotonic() - start


def definitions(tables: list[str]) -> str:
    return "".join(f"{EVENTS.replace('events', table)}; CREATE INDEX ON {table} (n);"
                   for table in tables)


def by_replicat(copy: Copy) -> None:
    add_extract(copy.source)
    replicat = Replicat(copy.source, copy.target)
    with copy.timed():
        replicat.load()
    replicat.detach()
    copy.source.sql("SELECT ddlgate.drop_extract('ext'); DROP EXTENSION ddlgate")


def by_subscription(copy: Copy) -> None:
    copy.target.sql(definitions(copy.tables))
    subscription = Subscription(copy.source, copy.target)
    with copy.timed():
        subscription.load()
    subscription.detach()
    copy.source.sql("DROP PUBLICATION pub")


def by_dump(copy: Copy) -> None:
    dump = copy.folder / "dump"
    with copy.timed():
        run("pg_dump", "--format=directory", "--jobs", JOBS, "--file", dump, copy.source.conninfo)
        run("pg_restore", "--jobs", JOBS, "--dbname", copy.target.conninfo, dump)


def by_pgcopydb(copy: Copy) -> None:
    split = []
    if len(copy.tables) == 1:
        half = copy.source.sql(f"SELECT pg_table_size('{copy.tables[0]}') / 2048 + 1")
        split = ["--split-tables-larger-than", f"{half} kB"]
    with copy.timed():
        run("env", f"HOME={copy.folder}", "pgcopydb", "clone", "--source", copy.source.uri,
            "--target", copy.target.uri, "--dir", copy.folder / "pgcopydb", "--table-jobs", JOBS,
            "--index-jobs", JOBS, *split)


def contestants() -> dict[str, Callable[[Copy], None]]:
    ways: dict[str, Callable[[Copy], None]] = {
        "ddlgate": by_replicat, "subscription": by_subscription, "dump, restore": by_dump}
    return {**ways, "pgcopydb": by_pgcopydb} if shutil.which("pgcopydb") else ways


def measure(stage: Stage, source: Database, tables: list[str], name: str) -> float:
    copy = Copy(source, stage.target.create_database("copy"), tables, stage.target.home / "files")
    copy.folder.mkdir()
    contestants()[name](copy)
    require_equal(source, copy.target, name)
    if copy.target.sql(INDEXES) != source.sql(INDEXES):
        raise SystemExit(f"the target of {name} lacks an index")
    shutil.rmtree(copy.folder)
    stage.target.drop_databases()
    return copy.seconds


def race(stage: Stage, count: int, rows: int, repeats: int) -> dict[str, list[Times]]:
    """For each rival, a pair of times from each repeat."""
    tables = [f"events{n}" for n in range(count)]
    source = stage.source.create_database("app")
    source.sql(definitions(tables))
    for table in tables:
        source.sql(insert_events(stage.scaled(rows), table))
    source.sql("VACUUM ANALYZE")

    names = list(contestants())
    times: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(repeats):
        for name in names:
            times[name].append(measure(stage, source, tables, name))
        names.append(names.pop(0))
    stage.clear()
    ours = times.pop("ddlgate")
    return {name: list(zip(ours, theirs)) for name, theirs in times.items()}
