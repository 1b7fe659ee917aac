"""What is measured. A trial returns two times in seconds: ddlgate's, and its rival's."""

from __future__ import annotations

import re
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from followers import SOURCE_MARK, TARGET_MARK, Follower, Replicat, Subscription, add_extract
from servers import Database, Server

Times = tuple[float, float]
Step = Callable[[Database], object]
Contestant = TypeVar("Contestant")

EVENTS = "CREATE TABLE events (id bigint PRIMARY KEY, n int, note text, at timestamptz)"


@dataclass
class Stage:
    """The servers. The plain one has wal_level = logical, but not ddlgate."""

    source: Server
    target: Server
    plain: Server
    size: float
    repeat: int = 0

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.size))

    def clear(self) -> None:
        self.target.drop_databases()
        self.source.admin.wait_for("SELECT 'gone' FROM pg_replication_slots HAVING count(*) = 0")
        self.source.drop_databases()
        self.plain.drop_databases()

    def in_turn(self, measure: Callable[[Contestant], float], ours: Contestant,
                theirs: Contestant) -> Times:
        """Measure both, with each going first in every other repeat."""
        if self.repeat % 2:
            their_time = measure(theirs)
            return measure(ours), their_time
        return measure(ours), measure(theirs)


Contest = Callable[[Stage, Step, Step], Times]


def script(text: str) -> Step:
    return lambda database: database.sql(text)


def insert_events(count: int, table: str = "events") -> str:
    return f"""INSERT INTO {table}
               SELECT n, n % 1000, md5(n::text) || 'abcdefgh',
                      '2020-01-01Z'::timestamptz + n * interval '1 s'
               FROM (SELECT coalesce(max(id), 0) FROM {table}) AS present (last),
                    generate_series(last + 1, last + {count}) n"""


def statements(count: int) -> str:
    return "".join(f"""CREATE TABLE t{n} (id int PRIMARY KEY, name text);
                       ALTER TABLE t{n} ADD COLUMN amount int;
                       CREATE INDEX ON t{n} (amount);
                       DROP TABLE t{n};""" for n in range(max(1, count // 4)))


def prepare(server: Server, name: str, setup: Step, mark: str = TARGET_MARK) -> Database:
    database = server.create_database(name)
    setup(database)
    database.sql(f"{mark}; VACUUM ANALYZE; CHECKPOINT")
    return database


def both_followers(stage: Stage, setup: Step) -> tuple[Follower, Follower]:
    source = prepare(stage.source, "app", setup, SOURCE_MARK)
    add_extract(source)
    return (Replicat(source, prepare(stage.target, "ours", setup)),
            Subscription(source, prepare(stage.target, "theirs", setup)))


def write_backlog(work: Step, source: Database) -> None:
    work(source)
    source.sql("INSERT INTO mark DEFAULT VALUES; CHECKPOINT")


def build_backlog(work: Step, *followers: Follower) -> None:
    for follower in followers:
        follower.attach()
    write_backlog(work, followers[0].source)


def catch_up(follower: Follower) -> float:
    seconds = follower.catch_up()
    follower.finish()
    return seconds


def race(stage: Stage, setup: Step, work: Step) -> Times:
    followers = both_followers(stage, setup)
    build_backlog(work, *followers)
    return stage.in_turn(catch_up, *followers)


def cold_race(stage: Stage, setup: Step, work: Step) -> Times:
    """Each is stopped once it has caught up, and meets the next backlog after a restart."""
    followers = both_followers(stage, setup)
    build_backlog(work, *followers)
    for follower in followers:
        follower.catch_up()
        follower.stop()
    write_backlog(work, followers[0].source)

    def measure(follower: Follower) -> float:
        stage.target.restart()
        stage.source.restart()
        return catch_up(follower)

    return stage.in_turn(measure, *followers)


def catch_up_alone(stage: Stage, setup: Step, work: Step, rules: int = 0) -> float:
    """With that many more rules on each side, the time to read them included."""
    source = prepare(stage.source, "app", setup, SOURCE_MARK)
    tables = "".join(f"TABLE s{n}.t_*;\n" for n in range(rules))
    maps = "".join(f"MAP s{n}.t_*, TARGET d{n}.*;\n" for n in range(rules))
    reading = add_extract(source, f"DDL INCLUDE ALL\n{tables}TABLE public.*;")
    replicat = Replicat(source, prepare(stage.target, "ours", setup),
                        f"{maps}MAP public.*, TARGET public.*;")
    build_backlog(work, replicat)
    seconds = catch_up(replicat)
    stage.clear()
    return seconds + (reading if rules else 0)


def pgbench_tables(database: Database) -> None:
    database.pgbench("--initialize", "--scale=10", "--init-steps=dtGp")


def pgbench_work(stage: Stage) -> Step:
    def work(source: Database) -> None:
        # Only to build the backlog sooner: the checkpoint after it flushes everything.
        source.sql("ALTER ROLE postgres IN DATABASE app SET synchronous_commit = off")
        source.pgbench("--no-vacuum", "--client=2", f"--transactions={stage.scaled(25_000)}")

    return work


def small_transactions(stage: Stage, contest: Contest = race) -> Times:
    return contest(stage, pgbench_tables, pgbench_work(stage))


def large_insert(stage: Stage, contest: Contest = race, decoding_memory: str = "") -> Times:
    def work(source: Database) -> None:
        if decoding_memory:
            source.sql(f"ALTER DATABASE app SET logical_decoding_work_mem = '{decoding_memory}'")
        source.sql(insert_events(stage.scaled(1_000_000)))

    return contest(stage, script(EVENTS), work)


def large_update(stage: Stage, contest: Contest = race) -> Times:
    return contest(stage, script(f"{EVENTS}; {insert_events(stage.scaled(1_000_000))}"),
                   script(f"UPDATE events SET n = n + 1 WHERE id <= {stage.scaled(300_000)}"))


def with_and_without(stage: Stage, setup: Step, measure: Callable[[Database], float]) -> Times:
    captured = prepare(stage.source, "app", setup)
    add_extract(captured)
    return stage.in_turn(measure, captured, prepare(stage.plain, "app", setup))


def ddl_on_source(stage: Stage, flushes: bool = True) -> Times:
    """The two take turns in short stretches, so that a hiccup of the machine hits both."""
    setting = script(f"SET synchronous_commit = {flushes}")
    captured = prepare(stage.source, "app", setting)
    plain = prepare(stage.plain, "app", setting)
    add_extract(captured)
    work = statements(100)
    ours, theirs = zip(*(stage.in_turn(lambda database: database.timed(work), captured, plain)
                         for _ in range(stage.scaled(20))))
    return sum(ours), sum(theirs)


def pgbench_time(stage: Stage, database: Database) -> float:
    count = stage.scaled(10_000)
    report = database.pgbench("--no-vacuum", "--client=2", f"--transactions={count}")
    return 2 * count / float(re.findall(r"tps = ([\d.]+)", report)[0])


def pgbench_on_source(stage: Stage) -> Times:
    return with_and_without(stage, pgbench_tables, lambda database: pgbench_time(stage, database))


def ddl_catch_up(stage: Stage) -> Times:
    work = statements(stage.scaled(2000))
    ours = catch_up_alone(stage, script("SELECT"), script(work))
    return ours, prepare(stage.target, "direct", script("SELECT")).timed(work)


def delay(follower: Follower, change: str, arrived: str) -> float:
    """From the end of the source's commit until a loop on the target sees the change."""
    now = "SELECT extract(epoch FROM clock_timestamp())"
    follower.target.send(f"DO $$ BEGIN WHILE NOT EXISTS ({arrived}) LOOP END LOOP; END $$; {now}")
    time.sleep(0.02)
    committed = float(follower.source.sql(f"{change}; {now}"))
    return float(follower.target.receive()) - committed


def median_delay(follower: Follower, samples: int, change: str, arrived: str) -> float:
    follower.source.sql("TRUNCATE events, mark")
    build_backlog(script("SELECT"), follower)
    follower.catch_up()
    delays = [delay(follower, change.format(n), arrived.format(n)) for n in range(samples)]
    follower.finish()
    return statistics.median(delays)


def row_delay(stage: Stage, follower: Follower) -> float:
    return median_delay(follower, stage.scaled(100), "INSERT INTO events VALUES ({})",
                        "SELECT FROM events WHERE id = {}")


def one_row(stage: Stage) -> Times:
    return stage.in_turn(lambda follower: row_delay(stage, follower),
                         *both_followers(stage, script(EVENTS)))


def one_statement(stage: Stage) -> Times:
    """A subscription carries no statement, so this is held against its delay for a row."""
    replicat, subscription = both_followers(stage, script(EVENTS))
    theirs = row_delay(stage, subscription)
    return median_delay(replicat, stage.scaled(100), "CREATE TABLE t{} (id int)",
                        "SELECT FROM pg_class WHERE relname = 't{}'"), theirs


def large_commit_delay(stage: Stage) -> Times:
    """From 18 on, a subscription applies such a transaction while it is still being written."""

    def measure(follower: Follower) -> float:
        follower.source.sql("TRUNCATE events, mark")
        build_backlog(script("SELECT"), follower)
        follower.catch_up()
        committed = follower.source.sql(f"""BEGIN; {insert_events(stage.scaled(5_000_000))};
                                            INSERT INTO mark DEFAULT VALUES; COMMIT;
                                            SELECT clock_timestamp()""")
        seconds = follower.target.wait_for(f"""SELECT extract(epoch FROM clock_timestamp()
                                               - '{committed}') FROM mark HAVING count(*) = 2""")
        follower.finish()
        return float(seconds)

    return stage.in_turn(measure, *both_followers(stage, script(EVENTS)))


def tenfold(stage: Stage, amount: int, measure: Callable[[int], float]) -> Times:
    return stage.in_turn(measure, 10 * stage.scaled(amount), stage.scaled(amount))


def more_rows(stage: Stage) -> Times:
    return tenfold(stage, 200_000, lambda count: catch_up_alone(
        stage, script(EVENTS), script(insert_events(count))))


def more_tables(stage: Stage) -> Times:
    def measure(count: int) -> float:
        tables = "".join(f"CREATE TABLE t{n} (id int PRIMARY KEY);" for n in range(count))
        rows = "".join(f"INSERT INTO t{n} VALUES ({row});"
                       for row in range(50) for n in range(count))
        return catch_up_alone(stage, script(tables),
                              script(f"SET synchronous_commit = off; {rows}"))

    return tenfold(stage, 200, measure)


def more_rules(stage: Stage) -> Times:
    return tenfold(stage, 1000, lambda count: catch_up_alone(
        stage, script("SELECT"), script(statements(200)), rules=count))
