"""Runs the trials and prints the report. bench/run provides the installation and the folder."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import comparing
import conflicts
import filters
import loads
import memory
import parallel
import trials
from servers import Server


@dataclass(frozen=True)
class Goal:
    against: str
    at_least: float | None = None  # times as fast
    at_most: float | None = None  # times as long

    def ratio(self, times: trials.Times) -> float:
        ours, theirs = times
        return theirs / ours if self.at_least else ours / theirs

    def verdict(self, ratio: float) -> str:
        if self.at_least:
            return f"x as fast; {self.at_least}: {'met' if ratio >= self.at_least else 'MISSED'}"
        if self.at_most:
            return f"x as long; {self.at_most}: {'met' if ratio <= self.at_most else 'MISSED'}"
        return "x as long"


FASTER = Goal("subscription", at_least=1)

ROWS: dict[str, tuple[Callable[[trials.Stage], trials.Times], Goal]] = {
    "pgbench": (trials.small_transactions, Goal("subscription", at_least=2.5)),
    "insert": (trials.large_insert, Goal("subscription", at_least=3.5)),
    "insert-64MB": (partial(trials.large_insert, decoding_memory="64MB"), FASTER),
    "insert-256MB": (partial(trials.large_insert, decoding_memory="256MB"), FASTER),
    "update": (trials.large_update, Goal("subscription", at_least=2.2)),
    "cold-pgbench": (partial(trials.small_transactions, contest=trials.cold_race), FASTER),
    "cold-insert": (partial(trials.large_insert, contest=trials.cold_race), FASTER),
    "cold-update": (partial(trials.large_update, contest=trials.cold_race), FASTER),
    "ddl-source": (trials.ddl_on_source, Goal("no extension", at_most=1.15)),
    "ddl-no-flush": (partial(trials.ddl_on_source, flushes=False),
                     Goal("no extension", at_most=1.15)),
    "ddl-target": (trials.ddl_catch_up, Goal("run directly", at_most=1.15)),
    "pgbench-source": (trials.pgbench_on_source, Goal("no extension")),
    "row-delay": (trials.one_row, Goal("subscription")),
    "ddl-delay": (trials.one_statement, Goal("its row delay")),
    "large-delay": (trials.large_commit_delay, Goal("subscription")),
    "10x-rows": (trials.more_rows, Goal("a tenth")),
    "10x-tables": (trials.more_tables, Goal("a tenth")),
    "10x-rules": (trials.more_rules, Goal("a tenth")),
    "filter-table": (filters.on_table, Goal("no filter", at_most=1.25)),
    "filter-map": (filters.on_map, Goal("no filter", at_most=1.25)),
    "filter-pgbench": (filters.on_pgbench, Goal("no filter", at_most=1.25)),
    "autocdr-pgbench": (conflicts.on_pgbench, FASTER),
    "autocdr-insert": (conflicts.on_insert, FASTER),
    "autocdr-update": (conflicts.on_update, FASTER),
    "autocdr-source": (conflicts.on_source, Goal("no extension")),
    "parallel-waits": (parallel.with_waits, Goal("one worker", at_least=5)),
    "parallel-pgbench": (parallel.on_pgbench, Goal("one worker", at_least=0.8)),
    "verify": (comparing.verify, Goal("two hashes", at_most=2)),
    "pgbench-18": (trials.small_transactions, FASTER),
    "insert-18": (trials.large_insert, FASTER),
    "update-18": (trials.large_update, FASTER),
    "large-delay-18": (trials.large_commit_delay, Goal("subscription")),
}

# Tables, and the rows of each. These have a line for each rival.
LOADS = {"load-8-tables": (8, 1_000_000), "load-1-table": (1, 8_000_000)}
NAMES = [*ROWS, *LOADS]


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"


def print_line(name: str, goal: Goal, times: list[trials.Times]) -> None:
    ratios = [goal.ratio(pair) for pair in times]
    ours, theirs = (duration(statistics.median(side)) for side in zip(*times))
    ratio = statistics.median(ratios)
    spread = f"{min(ratios):.2f}-{max(ratios):.2f}"
    print(f"{name:17}{ours:>10}  {goal.against:14}{theirs:>10}{spread:>13}"
          f"{ratio:7.2f}{goal.verdict(ratio)}", flush=True)


def report(stage: trials.Stage, name: str, repeats: int) -> None:
    if name in LOADS:
        for rival, pairs in loads.race(stage, *LOADS[name], repeats).items():
            print_line(name, Goal(rival), pairs)
        return
    trial, goal = ROWS[name]
    times = []
    for stage.repeat in range(repeats):
        times.append(trial(stage))
        stage.clear()
    print_line(name, goal, times)


def start_stage(stack: ExitStack, home: Path, size: float) -> trials.Stage:
    def start(name: str, settings: str) -> Server:
        server = Server(home / name, settings)
        stack.callback(server.stop)
        return server

    ddlgate = (home / "ddlgate.conf").read_text()
    return trials.Stage(start("source", ddlgate), start("target", ddlgate), start("plain", ""),
                        size)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--size", type=float, default=1)
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--list", action="store_true")
    parser.add_argument("--home", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--on-18", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()

    if options.list:
        print(*NAMES, sep="\n")
        return
    if unknown := [name for name in options.names if name not in NAMES]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(NAMES)}")
    if options.repeats < 1 or options.size <= 0:
        parser.error("--repeats and --size must be positive")
    with ExitStack() as stack:
        stage = start_stage(stack, options.home, options.size)
        if options.memory:
            memory.report(stage)
            return
        print(f"{'':17}{'ddlgate':>10}  {'against':24}{'ratios':>13}{'median':>7}", flush=True)
        for name in options.names or NAMES:
            if name.endswith("-18") == options.on_18:
                report(stage, name, options.repeats)


if __name__ == "__main__":
    main()
