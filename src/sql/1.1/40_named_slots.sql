
-- A slot that a user has named does not say which extract it reads, nor whether it is anyone's: a
-- cluster manager may have made it for a replicat that is yet to come.  So its replicat claims it.

CREATE TABLE ddlgate.slot_claim (
    slot_name name PRIMARY KEY,
    extract_name name NOT NULL,
    reader text NOT NULL
);
COMMENT ON TABLE ddlgate.slot_claim IS 'the replicat that reads each slot that a user has named';

CREATE FUNCTION ddlgate.claim_slot(slot_name text, extract_name text, reader text) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_claim_slot';
GRANT EXECUTE ON FUNCTION ddlgate.claim_slot TO PUBLIC;
COMMENT ON FUNCTION ddlgate.claim_slot IS
    'internal, for roles with REPLICATION: returns who has the slot, or else claims it for the extract, if one is given';

CREATE FUNCTION ddlgate.release_slot(slot_name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_release_slot';
GRANT EXECUTE ON FUNCTION ddlgate.release_slot TO PUBLIC;
COMMENT ON FUNCTION ddlgate.release_slot IS
    'for roles with REPLICATION: forget the replicat of a named slot, when its target is gone';
