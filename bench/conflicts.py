"""What AUTOCDR costs. The subscription has a source of its own, which stamps nothing."""

from __future__ import annotations

from followers import (EVERYTHING, LIKE_TO_LIKE, SOURCE_MARK, Follower, Replicat, Subscription,
                       add_extract)
from trials import (EVENTS, Stage, Step, Times, build_backlog, catch_up, insert_events,
                    pgbench_tables, pgbench_time, pgbench_work, prepare, script)

RULE = "AUTOCDR\n"


def against_subscription(stage: Stage, setup: Step, work: Step) -> Times:
    def measure(is_ours: bool) -> float:
        source = prepare(stage.source, "app", setup, SOURCE_MARK)
        target = prepare(stage.target, "ours", setup)
        follower: Follower
        if is_ours:
            add_extract(source, RULE + EVERYTHING)
            follower = Replicat(source, target, RULE + LIKE_TO_LIKE)
        else:
            follower = Subscription(source, target)
        build_backlog(work, follower)
        seconds = catch_up(follower)
        stage.clear()
        return seconds

    return stage.in_turn(measure, True, False)


def on_pgbench(stage: Stage) -> Times:
    return against_subscription(stage, pgbench_tables, pgbench_work(stage))


def on_insert(stage: Stage) -> Times:
    work = script(insert_events(stage.scaled(1_000_000)))
    return against_subscription(stage, script(EVENTS), work)


def on_update(stage: Stage) -> Times:
    return against_subscription(
        stage, script(f"{EVENTS}; {insert_events(stage.scaled(1_000_000))}"),
        script(f"UPDATE events SET n = n + 1 WHERE id <= {stage.scaled(300_000)}"))


def on_source(stage: Stage) -> Times:
    stamped = prepare(stage.source, "app", pgbench_tables)
    add_extract(stamped, RULE + EVERYTHING)
    return stage.in_turn(lambda database: pgbench_time(stage, database), stamped,
                         prepare(stage.plain, "app", pgbench_tables))
