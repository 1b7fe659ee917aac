"""Runs the trials and prints the report. bench/run provides the installation and the folder."""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import memory
import trials
from servers import Server


@dataclass(frozen=True)
class Row:
    trial: Callable[[trials.Stage], trials.Times]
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


ROWS = {
    "pgbench": Row(trials.small_transactions, "subscription", at_least=2),
    "insert": Row(trials.large_insert, "subscription", at_least=3),
    "insert-64MB": Row(partial(trials.large_insert, decoding_memory="64MB"), "subscription", 2),
    "insert-256MB": Row(partial(trials.large_insert, decoding_memory="256MB"), "subscription", 2),
    "update": Row(trials.large_update, "subscription", at_least=1.7),
    "ddl-source": Row(trials.ddl_on_source, "no extension", at_most=1.15),
    "ddl-target": Row(trials.ddl_catch_up, "run directly", at_most=1.15),
    "pgbench-source": Row(trials.pgbench_on_source, "no extension"),
    "load": Row(trials.initial_load, "subscription"),
    "row-delay": Row(trials.one_row, "subscription"),
    "ddl-delay": Row(trials.one_statement, "its row delay"),
    "10x-rows": Row(trials.more_rows, "a tenth"),
    "10x-tables": Row(trials.more_tables, "a tenth"),
    "10x-rules": Row(trials.more_rules, "a tenth"),
}


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"


def report(stage: trials.Stage, name: str, repeats: int) -> None:
    row = ROWS[name]
    times = []
    for stage.repeat in range(repeats):
        times.append(row.trial(stage))
        stage.clear()
    ratios = [row.ratio(pair) for pair in times]
    ours, theirs = (duration(statistics.median(side)) for side in zip(*times))
    ratio = statistics.median(ratios)
    spread = f"{min(ratios):.2f}-{max(ratios):.2f}"
    print(f"{name:15}{ours:>10}  {row.against:14}{theirs:>10}{spread:>13}"
          f"{ratio:7.2f}{row.verdict(ratio)}", flush=True)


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
    options = parser.parse_args()

    if options.list:
        print(*ROWS, sep="\n")
        return
    if unknown := [name for name in options.names if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(ROWS)}")
    if options.repeats < 1 or options.size <= 0:
        parser.error("--repeats and --size must be positive")
    with ExitStack() as stack:
        stage = start_stage(stack, options.home, options.size)
        if options.memory:
            memory.report(stage)
            return
        print(f"{'':15}{'ddlgate':>10}  {'against':24}{'ratios':>13}{'median':>7}", flush=True)
        for name in options.names or ROWS:
            report(stage, name, options.repeats)


if __name__ == "__main__":
    main()
