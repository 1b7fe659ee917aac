-- Writers lock this table too; see capture/fence.c.  So a vacuum must not lock them out.
CREATE TABLE ddlgate.fence (
    extract_name name PRIMARY KEY REFERENCES ddlgate.process ON DELETE CASCADE,
    token text NOT NULL,     -- of the switchover that made it
    replicat name NOT NULL,
    successor text           -- the identity of the new source; NULL if that is to be this database
) USING heap WITH (vacuum_truncate = false);
COMMENT ON TABLE ddlgate.fence IS 'the extracts whose tables may not be written';

CREATE TRIGGER rules_changed AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON ddlgate.fence
EXECUTE FUNCTION ddlgate.rules_changed();
ALTER TABLE ddlgate.fence ENABLE ALWAYS TRIGGER rules_changed;

CREATE TABLE ddlgate.handover (
    name name PRIMARY KEY REFERENCES ddlgate.process ON DELETE CASCADE,
    token text NOT NULL,
    reverses boolean NOT NULL,
    made_extract boolean NOT NULL,
    earlier_slots name[] NOT NULL
);
COMMENT ON TABLE ddlgate.handover IS 'each switchover that has begun and not ended, with what it would have to undo';

CREATE FUNCTION ddlgate.has_handed_over(token text) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_has_handed_over';
GRANT EXECUTE ON FUNCTION ddlgate.has_handed_over TO PUBLIC;
COMMENT ON FUNCTION ddlgate.has_handed_over IS 'for a replicat: whether a switchover has fenced this database';

CREATE FUNCTION ddlgate.probe_source(conninfo text) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_probe_source';
COMMENT ON FUNCTION ddlgate.probe_source IS 'for a switchover: whether this database could follow another, and which that is';

CREATE PROCEDURE ddlgate.switchover(
    name text, admin_conninfo text, reverse_conninfo text = NULL, timeout interval = '30 s',
    dry_run boolean = false)
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_switchover';
COMMENT ON PROCEDURE ddlgate.switchover IS 'fence a replicat''s source, and take its place';

CREATE FUNCTION ddlgate.lift_fence(extract_name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_lift_fence';
COMMENT ON FUNCTION ddlgate.lift_fence IS 'allow writes to what an extract captures again';

REVOKE ALL ON ROUTINE ddlgate.probe_source, ddlgate.switchover, ddlgate.lift_fence FROM PUBLIC;
