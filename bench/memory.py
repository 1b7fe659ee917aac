"""Private memory (RssAnon) under very large transactions, a long run of DDL, and the most rules."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Event, Thread

from followers import LIKE_TO_LIKE, SOURCE_MARK, Replicat, add_extract
from servers import Database
from trials import EVENTS, Stage, Step, build_backlog, insert_events, prepare, script, statements

WALSENDER = "SELECT active_pid FROM pg_replication_slots WHERE active"
ROUNDS = 10
PARAMETER_BYTES = 4 * 1024 * 1024 - 1024

# What fills an extract's parameter text, and a replicat's. A number takes the place of {0}.
RULES = {
    "names": ("TABLE a.{0:x};", "MAP a.{0:x} TARGET b.c;"),
    "wildcards": ("TABLE a.{0:x}*;", "MAP a.*{0:x}* TARGET b.*;"),
    "DDL clauses": (" INCLUDE", " INCLUDE INSTR '{0:x}'"),
    "DDLSUBST and error rules": ("\nDDLSUBST 'a' WITH 'a'", "\nREPERROR 1 ABEND"),
}


def megabytes(pid: str) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text("ascii"))
    assert found
    return int(found[1]) / 1024


@contextmanager
def peak_of(pid: str, peaks: dict[str, float], name: str) -> Iterator[None]:
    """Samples the process while the block runs, and keeps its peak under the name."""
    def sample() -> None:
        while True:
            peaks[name] = max(peaks.get(name, 0), megabytes(pid))
            if done.wait(0.005):
                return

    done = Event()
    sampler = Thread(target=sample)
    sampler.start()
    try:
        yield
    finally:
        done.set()
        sampler.join()


def show_peaks(title: str, peaks: dict[str, float]) -> None:
    sizes = ", ".join(f"{name} {size:.0f} MB" for name, size in peaks.items())
    print(f"{title}: peak of {sizes}", flush=True)


def link(stage: Stage, setup: Step) -> Replicat:
    source = prepare(stage.source, "app", setup, SOURCE_MARK)
    add_extract(source)
    return Replicat(source, prepare(stage.target, "ours", setup))


def one_transaction(stage: Stage, title: str, work: str) -> None:
    replicat = link(stage, script(EVENTS))
    build_backlog(script(f"BEGIN; {work}; COMMIT"), replicat)
    replicat.start()
    worker, sender = replicat.target.wait_for(replicat.worker), replicat.source.wait_for(WALSENDER)
    peaks: dict[str, float] = {}
    with peak_of(worker, peaks, "worker"), peak_of(sender, peaks, "walsender"):
        replicat.target.wait_for("TABLE mark")
    replicat.finish()
    stage.clear()
    show_peaks(title, peaks)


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


def fill(rule: str, size: int) -> str:
    """A DDL parameter, with the rule over and over after it; clauses join that parameter."""
    parts = ["DDL INCLUDE ALL\n"]
    for number in count():
        size -= len(part := rule.format(number))
        if size < 0:
            break
        parts.append(part)
    return "".join(parts)


def most_rules(stage: Stage, title: str, extract_rule: str, replicat_rule: str) -> None:
    """Each side's rules are set twice, since the old ones are still in use during a change."""
    size = min(stage.scaled(PARAMETER_BYTES), PARAMETER_BYTES)
    replicat = link(stage, script(EVENTS))
    source, target = replicat.source, replicat.target
    replicat.attach()
    replicat.start()
    target.sql("CALL ddlgate.wait_for_sync('rep', '10 min')")
    peaks: dict[str, float] = {}
    seconds = 0.0
    with (peak_of(target.wait_for(replicat.worker), peaks, "worker"),
          peak_of(source.wait_for(WALSENDER), peaks, "walsender"),
          peak_of(source.sql("SELECT pg_backend_pid()"), peaks, "source's connection"),
          peak_of(target.sql("SELECT pg_backend_pid()"), peaks, "target's connection")):
        for database, process, text in [
                (source, "ext", f"TABLE public.*;{fill(extract_rule, size)}"),
                (target, "rep", f"{LIKE_TO_LIKE}{fill(replicat_rule, size)}")] * 2:
            call = f"SELECT ddlgate.set_params('{process}', $${text}$$)"
            seconds = max(seconds, database.timed(call))
            database.sql(f"""SELECT ddlgate.add_rule('{process}', 'EXCLUDE', objname => 'none');
                             SELECT length(ddlgate.get_params('{process}'))""")
            source.sql(f"{statements(4)} TRUNCATE events; {insert_events(1)}")
            target.sql("CALL ddlgate.wait_for_sync('rep', '10 min')")
    replicat.finish()
    stage.clear()
    show_peaks(f"{size} bytes of {title}, set in {seconds:.1f} s", peaks)


def report(stage: Stage) -> None:
    rows, ddl = stage.scaled(10_000_000), stage.scaled(10_000)
    one_transaction(stage, f"{rows} rows in a transaction", insert_events(rows))
    one_transaction(stage, f"{ddl} statements in a transaction", statements(ddl))
    long_run(stage)
    for title, rules in RULES.items():
        most_rules(stage, title, *rules)
