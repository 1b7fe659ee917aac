"""Private memory (RssAnon) under very large transactions and a long run of DDL."""

from __future__ import annotations

import re
import time
from pathlib import Path

from followers import SOURCE_MARK, Replicat, add_extract
from servers import PATIENCE, Database
from trials import EVENTS, Stage, Step, build_backlog, insert_events, prepare, script, statements

WALSENDER = "SELECT active_pid FROM pg_replication_slots WHERE active"
ROUNDS = 10


def megabytes(pid: str) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text("ascii"))
    assert found
    return int(found[1]) / 1024


def link(stage: Stage, setup: Step) -> Replicat:
    source = prepare(stage.source, "app", setup, SOURCE_MARK)
    add_extract(source)
    return Replicat(source, prepare(stage.target, "ours", setup))


def one_transaction(stage: Stage, title: str, work: str) -> None:
    replicat = link(stage, script(EVENTS))
    build_backlog(script(f"BEGIN; {work}; COMMIT"), replicat)
    replicat.start()
    worker, sender = replicat.target.wait_for(replicat.worker), replicat.source.wait_for(WALSENDER)
    deadline = time.monotonic() + PATIENCE
    worker_peak = sender_peak = 0.0
    while not replicat.target.sql("TABLE mark") and time.monotonic() < deadline:
        worker_peak = max(worker_peak, megabytes(worker))
        sender_peak = max(sender_peak, megabytes(sender))
        time.sleep(0.02)
    replicat.finish()
    stage.clear()
    print(f"{title}: peak of worker {worker_peak:.0f} MB, of walsender {sender_peak:.0f} MB",
          flush=True)


def long_run(stage: Stage) -> None:
    """A connection without ddlgate shows what the server's own caches take."""
    each = stage.scaled(100_000) // ROUNDS
    replicat = link(stage, script("SELECT"))
    plain = stage.plain.create_database("app")
    replicat.attach()
    replicat.start()
    writers: list[Database] = [replicat.source, plain]
    processes = {"capturing connection": replicat.source.sql("SELECT pg_backend_pid()"),
                 "walsender": replicat.source.wait_for(WALSENDER),
                 "worker": replicat.target.wait_for(replicat.worker),
                 "connection without ddlgate": plain.sql("SELECT pg_backend_pid()")}
    sizes: dict[str, list[float]] = {name: [] for name in processes}
    for _ in range(ROUNDS):
        for writer in writers:
            writer.sql(f"SET synchronous_commit = off; {statements(each)} VACUUM")
        replicat.target.sql("CALL ddlgate.wait_for_sync('rep', '10 min'); VACUUM")
        for name, pid in processes.items():
            sizes[name].append(megabytes(pid))
    replicat.finish()
    stage.clear()
    for name, series in sizes.items():
        print(f"{name}: {series[0]:.1f} MB after {each} statements, "
              f"{series[-1]:.1f} MB after {each * ROUNDS}", flush=True)


def report(stage: Stage) -> None:
    rows, ddl = stage.scaled(10_000_000), stage.scaled(10_000)
    one_transaction(stage, f"{rows} rows in a transaction", insert_events(rows))
    one_transaction(stage, f"{ddl} statements in a transaction", statements(ddl))
    long_run(stage)
