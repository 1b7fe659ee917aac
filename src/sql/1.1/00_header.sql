\echo Use "ALTER EXTENSION ddlgate UPDATE" to load this file. \quit

-- A library of version 1.0 would refuse all DDL in a database that has this catalog.

DO $$
BEGIN
    IF ddlgate.library_version() = '1.0' THEN
        RAISE object_not_in_prerequisite_state USING
            MESSAGE = 'the server still runs version 1.0 of ddlgate''s library',
            HINT = 'Restart the server first.';
    END IF;
END
$$;

-- 95_guards.sql treats whatever is not listed here as new.  The table is unlogged so that its rows
-- reach no publication.

CREATE UNLOGGED TABLE ddlgate.earlier_object (classid oid, objid oid) USING heap;
INSERT INTO ddlgate.earlier_object
SELECT tableoid, oid FROM pg_class WHERE relnamespace = 'ddlgate'::regnamespace
UNION ALL
SELECT tableoid, oid FROM pg_proc WHERE pronamespace = 'ddlgate'::regnamespace;
