"""What APPLY_PARALLELISM gains where rows wait, and costs where they all meet."""

from __future__ import annotations

from followers import LIKE_TO_LIKE, SOURCE_MARK, Replicat, add_extract
from trials import (EVENTS, Stage, Step, Times, build_backlog, catch_up, pgbench_tables,
                    pgbench_work, prepare, script)

SLEEPY = """
CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN PERFORM pg_sleep(0.001); RETURN NULL; END';
CREATE TRIGGER nap AFTER INSERT ON events FOR EACH ROW EXECUTE FUNCTION nap();
ALTER TABLE events ENABLE REPLICA TRIGGER nap"""


def against_one(stage: Stage, setup: Step, on_target: str, work: Step) -> Times:
    def measure(workers: int) -> float:
        source = prepare(stage.source, "app", setup, SOURCE_MARK)
        target = prepare(stage.target, "ours", setup)
        add_extract(source)
        target.sql(on_target)
        replicat = Replicat(source, target, f"APPLY_PARALLELISM {workers}\n{LIKE_TO_LIKE}")
        build_backlog(work, replicat)
        seconds = catch_up(replicat)
        stage.clear()
        return seconds

    return stage.in_turn(measure, 8, 1)


def with_waits(stage: Stage) -> Times:
    rows = "".join(f"INSERT INTO events VALUES ({n});" for n in range(stage.scaled(4000)))
    return against_one(stage, script(EVENTS), SLEEPY,
                       script(f"SET synchronous_commit = off; {rows}"))


def on_pgbench(stage: Stage) -> Times:
    return against_one(stage, pgbench_tables, "SELECT", pgbench_work(stage))
