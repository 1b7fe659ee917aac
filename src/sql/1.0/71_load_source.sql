-- What a replicat asks of the source to load and to poll sequences.  No GRANT can name "whoever has
-- REPLICATION", so these are open to all and refuse any other role themselves.

CREATE FUNCTION ddlgate.source_sequences(extract_name text) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_sequences';
COMMENT ON FUNCTION ddlgate.source_sequences IS 'for a replicat: the captured sequences'' values';

CREATE FUNCTION ddlgate.source_tables(extract_name text) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_tables';
COMMENT ON FUNCTION ddlgate.source_tables IS 'for a replicat: the captured tables';

CREATE FUNCTION ddlgate.source_open_table(extract_name text, relid oid) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_open_table';
COMMENT ON FUNCTION ddlgate.source_open_table IS
    'for a replicat: lock and describe a table, unless DDL has changed it since the snapshot';

CREATE FUNCTION ddlgate.source_rows(row_type anyelement) RETURNS SETOF anyelement
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_source_rows';
COMMENT ON FUNCTION ddlgate.source_rows IS
    'for a replicat: the rows of the table of that type, read without the planner';

CREATE FUNCTION ddlgate.source_verify(extract_name text) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_verify';
COMMENT ON FUNCTION ddlgate.source_verify IS
    'for a replicat: fail if DDL has changed a definition since the snapshot';

CREATE FUNCTION ddlgate.source_judge(extract_name text, statements bytea) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_judge';
COMMENT ON FUNCTION ddlgate.source_judge IS
    'for a replicat: pg_dump''s statements through the extract''s rules';

CREATE FUNCTION ddlgate.source_listed(extract_name text, part text) RETURNS SETOF bytea
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ddlgate_source_listed';
COMMENT ON FUNCTION ddlgate.source_listed IS
    'for a replicat: the statements that pg_dump does not write, through the extract''s rules';

-- Those call the following as the extension's owner, under pg_catalog alone.  They read the
-- catalogs as tables, and so see what the load's snapshot sees.

CREATE FUNCTION ddlgate.load_lineage(OUT relid oid, OUT lineage text) RETURNS SETOF record
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE line (relid, member, depth) AS (
        SELECT oid, oid, 0 FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p'
        UNION ALL
        SELECT relid, inhparent, depth + 1
        FROM line JOIN pg_inherits ON inhrelid = member JOIN pg_class c ON c.oid = member
        WHERE relispartition)
    SELECT relid, string_agg(format('%I.%I', nspname, relname), '.' ORDER BY depth)
    FROM line JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace
    GROUP BY relid
$$;
COMMENT ON FUNCTION ddlgate.load_lineage IS
    'internal: each permanent table''s name, followed by its ancestors'' if it is a partition';

-- A setting that is a list of names is stored as one string, and has to be given as several.
CREATE FUNCTION ddlgate.load_setting(setting text) RETURNS text
LANGUAGE sql IMMUTABLE AS $$
    SELECT format('%I TO %s', name, CASE
        WHEN name !~* '^(search_path|temp_tablespaces|.*_preload_libraries)$' THEN quote_literal(value)
        ELSE (SELECT coalesce(string_agg(quote_literal(coalesce(replace(part[1], '""', '"'), part[2])),
                                         ', '), quote_literal(''))
              FROM regexp_matches(value, '"((?:[^"]|"")*)"|([^", ]+)', 'g') part) END)
    FROM split_part(setting, '=', 1) name, substr(setting, length(name) + 2) value
$$;
COMMENT ON FUNCTION ddlgate.load_setting IS 'internal: a stored name=value, as the end of a SET';

-- The text holds a placeholder for a password: the verifier travels apart, as the extract allows.
CREATE FUNCTION ddlgate.load_roles() RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    WITH own AS (SELECT * FROM pg_authid WHERE rolname !~ '^pg_')
    SELECT statement FROM (
        SELECT 1, oid::bigint, concat_ws(' ', 'CREATE ROLE', quote_ident(rolname),
            CASE WHEN rolsuper THEN 'SUPERUSER' END,
            CASE WHEN NOT rolinherit THEN 'NOINHERIT' END,
            CASE WHEN rolcreaterole THEN 'CREATEROLE' END,
            CASE WHEN rolcreatedb THEN 'CREATEDB' END,
            CASE WHEN rolcanlogin THEN 'LOGIN' END,
            CASE WHEN rolreplication THEN 'REPLICATION' END,
            CASE WHEN rolbypassrls THEN 'BYPASSRLS' END,
            'CONNECTION LIMIT ' || nullif(rolconnlimit, -1),
            CASE WHEN rolpassword IS NOT NULL THEN 'PASSWORD ''********''' END,
            'VALID UNTIL ' || quote_literal(rolvaliduntil))
        FROM own
        UNION ALL
        SELECT 2, oid::bigint, format('COMMENT ON ROLE %I IS %L', rolname, description)
        FROM own JOIN pg_shdescription ON objoid = oid AND classoid = 'pg_authid'::regclass
        UNION ALL
        SELECT 3, oid::bigint, format('SECURITY LABEL FOR %I ON ROLE %I IS %L', provider, rolname, label)
        FROM own JOIN pg_shseclabel ON objoid = oid AND classoid = 'pg_authid'::regclass
        UNION ALL
        SELECT 4, place, format('ALTER ROLE %s SET %s', coalesce(quote_ident(rolname), 'ALL'),
                                ddlgate.load_setting(setting))
        FROM pg_db_role_setting LEFT JOIN pg_authid a ON a.oid = setrole,
             unnest(setconfig) WITH ORDINALITY s (setting, place)
        WHERE setdatabase = 0
        UNION ALL
        -- A membership has an OID, more options and a grantor that matters only from version 16.
        SELECT 5, (newer ->> 'oid')::bigint,
            format('GRANT %I TO %I', r.rolname, u.rolname)
            || coalesce(' WITH ' || nullif(concat_ws(', ',
                CASE WHEN admin_option THEN 'ADMIN OPTION' END,
                'INHERIT ' || nullif((newer ->> 'inherit_option')::boolean, u.rolinherit),
                'SET ' || nullif((newer ->> 'set_option')::boolean, true)), ''), '')
            || CASE WHEN newer ? 'oid' AND grantor <> 10
                    THEN ' GRANTED BY ' || grantor::regrole ELSE '' END
        FROM pg_auth_members m JOIN pg_authid r ON r.oid = roleid JOIN pg_authid u ON u.oid = member,
             to_jsonb(m) newer
        WHERE r.rolname !~ '^pg_' OR u.rolname !~ '^pg_'
    ) listed (stage, place, statement)
    ORDER BY stage, place
$$;
COMMENT ON FUNCTION ddlgate.load_roles IS 'internal: the statements that make this server''s roles';

CREATE FUNCTION ddlgate.load_user_mappings() RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT format('CREATE USER MAPPING FOR %s SERVER %I',
                  coalesce(nullif(umuser, 0)::regrole::text, 'PUBLIC'), srvname)
           || coalesce((SELECT ' OPTIONS (' || string_agg(format('%I %L', option_name, option_value), ', ')
                               || ')' FROM pg_options_to_table(umoptions)), '')
    FROM pg_user_mapping m JOIN pg_foreign_server s ON s.oid = umserver
    ORDER BY m.oid
$$;
COMMENT ON FUNCTION ddlgate.load_user_mappings IS 'internal: the statements that make user mappings';

-- A view comes after those that it reads, and not at all if one of them is unpopulated.
CREATE FUNCTION ddlgate.load_refreshes() RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    WITH RECURSIVE reads (view, input) AS (
        SELECT oid, oid FROM pg_class WHERE relkind = 'm'
        UNION
        SELECT view, refobjid
        FROM reads JOIN pg_rewrite r ON ev_class = input AND ev_type = '1'
        JOIN pg_depend ON classid = r.tableoid AND objid = r.oid AND refclassid = 'pg_class'::regclass)
    SELECT format('REFRESH MATERIALIZED VIEW %I.%I', nspname, v.relname)
    FROM reads JOIN pg_class i ON i.oid = input
    JOIN pg_class v ON v.oid = view JOIN pg_namespace n ON n.oid = v.relnamespace
    GROUP BY nspname, v.relname
    HAVING bool_and(i.relispopulated)
    ORDER BY count(*), 1
$$;
COMMENT ON FUNCTION ddlgate.load_refreshes IS
    'internal: the statements that fill materialized views';

CREATE FUNCTION ddlgate.load_statements(part text) RETURNS SETOF text
LANGUAGE sql STABLE AS $$
    SELECT ddlgate.load_roles() WHERE part = 'first'
    UNION ALL SELECT 'CREATE SCHEMA public' FROM pg_namespace WHERE nspname = 'public' AND part = 'first'
    UNION ALL SELECT ddlgate.load_user_mappings() WHERE part = 'user mappings'
    UNION ALL SELECT ddlgate.load_refreshes() WHERE part = 'refresh'
$$;
COMMENT ON FUNCTION ddlgate.load_statements IS
    'internal: one part of the statements that pg_dump does not write';

REVOKE ALL ON FUNCTION
    ddlgate.load_lineage, ddlgate.load_setting,
    ddlgate.load_roles, ddlgate.load_user_mappings, ddlgate.load_refreshes, ddlgate.load_statements
FROM PUBLIC;

