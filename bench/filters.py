"""What a filter costs. Every row passes it, so the target's work is the same with and without."""

from __future__ import annotations

from followers import EVERYTHING, LIKE_TO_LIKE, SOURCE_MARK, Replicat, add_extract
from trials import (EVENTS, Stage, Step, Times, build_backlog, catch_up, insert_events,
                    pgbench_tables, pgbench_work, prepare, script)

Rules = tuple[str, str]


def against_none(stage: Stage, setup: Step, work: Step, rules: Rules) -> Times:
    def measure(lines: Rules) -> float:
        source = prepare(stage.source, "app", setup, SOURCE_MARK)
        add_extract(source, f"{lines[0]}\n{EVERYTHING}")
        replicat = Replicat(source, prepare(stage.target, "ours", setup),
                            f"{lines[1]}\n{LIKE_TO_LIKE}")
        build_backlog(work, replicat)
        seconds = catch_up(replicat)
        stage.clear()
        return seconds

    return stage.in_turn(measure, rules, ("", ""))


def of_inserts(stage: Stage, rules: Rules) -> Times:
    work = script(insert_events(stage.scaled(1_000_000)))
    return against_none(stage, script(EVENTS), work, rules)


def on_table(stage: Stage) -> Times:
    return of_inserts(stage, ("TABLE public.events, WHERE (n >= 0);", ""))


def on_map(stage: Stage) -> Times:
    return of_inserts(stage, ("", "MAP public.events, TARGET public.events, WHERE (n >= 0);"))


def on_pgbench(stage: Stage) -> Times:
    return against_none(stage, pgbench_tables, pgbench_work(stage),
                        ("TABLE public.pgbench_*, WHERE (bid > 0);", ""))
