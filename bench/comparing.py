"""verify, beside hashing each end by hand."""

from __future__ import annotations

from followers import Replicat, add_extract
from trials import EVENTS, Stage, Times, insert_events

HASH = "SELECT sum(hashtextextended(t::text, 0)) FROM events t"


def verify(stage: Stage) -> Times:
    source = stage.source.create_database("app")
    target = stage.target.create_database("copy")
    source.sql(f"{EVENTS}; {insert_events(stage.scaled(10_000_000))}")
    add_extract(source)
    replicat = Replicat(source, target)
    replicat.load()
    for end in source, target:
        end.sql("VACUUM ANALYZE; CHECKPOINT")
    theirs = source.timed(HASH) + target.timed(HASH)
    ours = target.timed("CALL ddlgate.verify('rep')")
    if target.sql("SELECT count(*) FROM ddlgate.differences") != "0":
        raise SystemExit("verify found a difference")
    replicat.detach()
    return ours, theirs
