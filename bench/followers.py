"""The two ways to follow a source, behind one interface."""

from __future__ import annotations

from abc import ABC, abstractmethod

from servers import Database

EVERYTHING = "DDL INCLUDE ALL\nTABLE *.*;"
LIKE_TO_LIKE = "MAP *.*, TARGET *.*;"

# A backlog ends with a row in this table. The target's own column tells when it was applied.
SOURCE_MARK = "CREATE TABLE mark (id serial PRIMARY KEY)"
TARGET_MARK = "CREATE TABLE mark (id int PRIMARY KEY, at timestamptz DEFAULT clock_timestamp())"

FINGERPRINT = r"""
SELECT format('SELECT %L, count(*), sum(hashtextextended(t::text, 0)) FROM %I t', relname, relname)
FROM pg_class
WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> 'mark'
ORDER BY relname \gexec
SELECT
"""


def add_extract(source: Database, params: str = EVERYTHING) -> float:
    source.sql("CREATE EXTENSION ddlgate")
    return source.timed(f"SELECT ddlgate.add_extract('ext', $${params}$$)")


def require_equal(source: Database, target: Database, copier: str) -> None:
    if target.sql(FINGERPRINT) != source.sql(FINGERPRINT):
        raise SystemExit(f"the target of {copier} differs from the source")


class Follower(ABC):
    """Follows the source from the moment when it is attached."""

    worker: str  # a query for its process id

    def __init__(self, source: Database, target: Database) -> None:
        self.source, self.target = source, target

    @abstractmethod
    def attach(self) -> None:
        """Make the slot, and apply nothing yet."""

    @abstractmethod
    def start(self) -> None:
        """Begin to apply."""

    @abstractmethod
    def stop(self) -> None:
        """Apply no more, and keep the slot."""

    @abstractmethod
    def load(self) -> None:
        """Attach, and copy what the source holds. A subscription needs the tables made for it."""

    @abstractmethod
    def detach(self) -> None:
        """Stop, and drop the slot."""

    def catch_up(self) -> float:
        """Seconds from the start of its worker to the end of the backlog."""
        last = self.source.sql("SELECT max(id) FROM mark")
        self.target.sql("CHECKPOINT")
        self.start()
        started = self.target.wait_for(
            f"SELECT backend_start FROM pg_stat_activity WHERE pid = ({self.worker})")
        return float(self.target.wait_for(
            f"SELECT extract(epoch FROM at - '{started}') FROM mark WHERE id = {last}"))

    def finish(self) -> None:
        require_equal(self.source, self.target, f"the {type(self).__name__}")
        self.detach()


class Replicat(Follower):
    worker = "SELECT pid FROM ddlgate.status"

    def __init__(self, source: Database, target: Database, params: str = LIKE_TO_LIKE) -> None:
        super().__init__(source, target)
        self._arguments = f"'rep', '{source.conninfo}', 'ext', $${params}$$"
        target.sql("CREATE EXTENSION ddlgate")

    def attach(self) -> None:
        self.target.sql(f"SELECT ddlgate.add_replicat({self._arguments}, 'none', start => false)")

    def start(self) -> None:
        self.target.sql("SELECT ddlgate.start_replicat('rep')")

    def stop(self) -> None:
        self.target.sql("SELECT ddlgate.stop_replicat('rep')")

    def load(self) -> None:
        self.target.sql(f"""SELECT ddlgate.add_replicat({self._arguments}, 'all');
                            CALL ddlgate.wait_for_sync('rep', '10 min')""")

    def detach(self) -> None:
        self.target.sql("SELECT ddlgate.drop_replicat('rep')")


class Subscription(Follower):
    worker = "SELECT pid FROM pg_stat_subscription"

    def _subscribe(self, options: str) -> None:
        self.source.sql("CREATE PUBLICATION pub FOR TABLES IN SCHEMA public")
        self.target.sql(f"""CREATE SUBSCRIPTION sub CONNECTION '{self.source.conninfo}'
                            PUBLICATION pub WITH ({options})""")

    def attach(self) -> None:
        self._subscribe("enabled = false, copy_data = false")

    def start(self) -> None:
        self.target.sql("ALTER SUBSCRIPTION sub ENABLE")

    def stop(self) -> None:
        self.target.sql("ALTER SUBSCRIPTION sub DISABLE")

    def load(self) -> None:
        self._subscribe("copy_data = true")
        self.target.wait_for("""SELECT 'copied' FROM pg_subscription_rel
                                HAVING bool_and(srsubstate IN ('f', 's', 'r'))""")

    def detach(self) -> None:
        self.target.sql("DROP SUBSCRIPTION sub")
