-- Tables that an extract gave REPLICA IDENTITY FULL, and the identity that each had before.
CREATE TABLE ddlgate.forced_identity (
    relation regclass PRIMARY KEY,
    previous "char" NOT NULL
);
SELECT pg_catalog.pg_extension_config_dump('ddlgate.forced_identity',
    'WHERE relation::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_class)');

CREATE VIEW ddlgate.forced_identities AS SELECT relation, previous FROM ddlgate.forced_identity;
COMMENT ON VIEW ddlgate.forced_identities IS
    'captured tables that were given REPLICA IDENTITY FULL for want of a key';
GRANT SELECT ON ddlgate.forced_identities TO PUBLIC;

-- A row commits with the catalog entry of an index that a replicat is building concurrently.
CREATE TABLE ddlgate.index_intent (process name PRIMARY KEY);

CREATE FUNCTION ddlgate.statement_done() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'ddlgate_statement_done' LANGUAGE c;
COMMENT ON FUNCTION ddlgate.statement_done() IS
    'internal: closes the record of the statement that has just run';
REVOKE ALL ON FUNCTION ddlgate.statement_done() FROM PUBLIC;

-- Event triggers fire in name order, and what users' own do must follow the statement.
CREATE EVENT TRIGGER "!ddlgate_sql_drop" ON sql_drop EXECUTE FUNCTION ddlgate.statement_done();
CREATE EVENT TRIGGER "!ddlgate_command_end" ON ddl_command_end
    EXECUTE FUNCTION ddlgate.statement_done();
ALTER EVENT TRIGGER "!ddlgate_sql_drop" ENABLE ALWAYS;
ALTER EVENT TRIGGER "!ddlgate_command_end" ENABLE ALWAYS;

CREATE FUNCTION ddlgate.stand_in(temporary_table oid) RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog AS $$
    WITH t AS (SELECT format('pg_temp.%I', relname) AS name FROM pg_class WHERE oid = $1),
    -- What depends on another temporary object would vanish with it, and is left out.
    fleeting AS (
        SELECT d.classid, d.objid
        FROM pg_depend d, pg_identify_object(d.refclassid, d.refobjid, 0) o
        WHERE d.classid = 'pg_attrdef'::regclass AND d.refobjid <> $1 AND o.schema ~ '^pg_temp'
          AND d.objid IN (SELECT oid FROM pg_attrdef WHERE adrelid = $1)),
    columns AS (
        SELECT a.*, typcollation, typstorage, pg_get_expr(adbin, adrelid) AS expression
        FROM pg_attribute a
        JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
            AND d.oid NOT IN (SELECT objid FROM fleeting)
        WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped),
    constraints AS (
        SELECT oid, conname, conindid FROM pg_constraint
        WHERE conrelid = $1 AND contype IN ('c', 'p', 'u', 'x')),
    -- The target restricts every step that could run a role's code, and so could make no table.
    steps (step, place, statement) AS (
        SELECT 0, 0::oid, format('CREATE TABLE %s ()', name) FROM t
        UNION ALL
        SELECT 1, 0, format('ALTER TABLE %s ', name) || string_agg(concat_ws(' ',
            'ADD', quote_ident(attname), format_type(atttypid, atttypmod),
            CASE attcompression WHEN 'p' THEN 'COMPRESSION pglz' WHEN 'l' THEN 'COMPRESSION lz4' END,
            CASE WHEN attcollation <> typcollation THEN 'COLLATE ' || attcollation::regcollation END,
            CASE WHEN attnotnull THEN 'NOT NULL' END,
            CASE attgenerated WHEN 's' THEN format('GENERATED ALWAYS AS (%s) STORED', expression)
                              WHEN 'v' THEN format('GENERATED ALWAYS AS (%s) VIRTUAL', expression)
            END), ', ' ORDER BY attnum)
        FROM t, columns GROUP BY name
        UNION ALL
        SELECT 2, 0, format('ALTER TABLE %s ALTER %I SET DEFAULT %s', name, attname, expression)
        FROM t, columns WHERE attgenerated = '' AND expression IS NOT NULL
        UNION ALL
        SELECT 2, 0, format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (START %s'
                            ' INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %sCYCLE)', name, attname,
                            CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                            seqstart, seqincrement, seqmin, seqmax, seqcache,
                            CASE WHEN NOT seqcycle THEN 'NO ' END)
        FROM t, columns, pg_depend JOIN pg_sequence ON seqrelid = objid
        WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = $1
          AND refobjsubid = attnum AND deptype = 'i'
        UNION ALL
        SELECT 2, 0, format('ALTER TABLE %s ALTER %I SET STORAGE %s', name, attname,
                            CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL'
                                            WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END)
        FROM t, columns WHERE attstorage <> typstorage
        UNION ALL
        SELECT 3, conindid, format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname,
                                   pg_get_constraintdef(oid))
        FROM t, constraints
        UNION ALL
        SELECT 3, indexrelid, pg_get_indexdef(indexrelid) FROM pg_index
        WHERE indrelid = $1 AND indexrelid NOT IN (SELECT conindid FROM constraints)
        UNION ALL
        SELECT 4, oid, pg_get_statisticsobjdef(oid) FROM pg_statistic_ext WHERE stxrelid = $1
        UNION ALL
        SELECT 5, 0, format('COMMENT ON COLUMN %s.%I IS %L', name, attname, comment)
        FROM t, columns, col_description($1, attnum) comment WHERE comment IS NOT NULL
        UNION ALL
        SELECT 5, 0, format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, name, comment)
        FROM t, constraints, obj_description(oid, 'pg_constraint') comment WHERE comment IS NOT NULL
        UNION ALL
        SELECT 5, 0, format('COMMENT ON INDEX pg_temp.%I IS %L', relname, comment)
        FROM pg_index JOIN pg_class ON oid = indexrelid, obj_description(oid, 'pg_class') comment
        WHERE indrelid = $1 AND comment IS NOT NULL)
    SELECT statement FROM steps ORDER BY step, place
$$;
COMMENT ON FUNCTION ddlgate.stand_in(oid) IS
    'internal: statements that make a temporary table with all that LIKE can copy of this one';
REVOKE ALL ON FUNCTION ddlgate.stand_in(oid) FROM PUBLIC;

