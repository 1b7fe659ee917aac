
-- This must come last.  It protects what the files before it made as version 1.0 protects its own
-- objects, and leaves alone what has been granted on those since.

DO $$
DECLARE
    extension_owner regrole := (SELECT extowner FROM pg_extension WHERE extname = 'ddlgate');
    added record;
    favoured text;
BEGIN
    FOR added IN
        SELECT *, CASE acl_type WHEN 'f' THEN 'ROUTINE' ELSE 'TABLE' END AS kind FROM (
            SELECT tableoid, oid, oid::regclass::text, relkind = 'r',
                   CASE relkind WHEN 'S' THEN 'S' ELSE 'r' END
            FROM pg_class
            WHERE relnamespace = 'ddlgate'::regnamespace AND relkind IN ('r', 'v', 'S')
            UNION ALL
            SELECT tableoid, oid, oid::regprocedure::text, false, 'f'
            FROM pg_proc WHERE pronamespace = 'ddlgate'::regnamespace
        ) member (classid, objid, name, is_table, acl_type)
        WHERE (classid, objid) NOT IN (TABLE ddlgate.earlier_object)
        ORDER BY is_table DESC  -- A table's sequence changes owner with the table.
    LOOP
        IF added.is_table THEN
            EXECUTE format('CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s '
                           'EXECUTE FUNCTION ddlgate.guard_table()', added.name);
        END IF;

        -- ALTER DEFAULT PRIVILEGES is meant for an application's objects.  Whether PUBLIC may call a
        -- function is for the file that makes it to say.
        FOR favoured IN
            SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
            FROM pg_default_acl, aclexplode(defaclacl)
            WHERE pg_get_userbyid(defaclrole) = current_user
              AND defaclnamespace IN (0, 'ddlgate'::regnamespace)
              AND defaclobjtype::text = added.acl_type
              AND grantee NOT IN (defaclrole, 'pg_monitor'::regrole)
              AND (grantee <> 0 OR added.acl_type <> 'f')
        LOOP
            EXECUTE format('REVOKE ALL ON %s %s FROM %s', added.kind, added.name, favoured);
        END LOOP;

        -- Any superuser may run the update, but the library works as the extension's owner.  The
        -- GRANT records the result as the initial privileges, so that pg_dump sees no change.
        EXECUTE format('ALTER %s %s OWNER TO %s', added.kind, added.name, extension_owner);
        EXECUTE format('GRANT ALL ON %s %s TO %s',
                       CASE added.acl_type WHEN 'S' THEN 'SEQUENCE' ELSE added.kind END,
                       added.name, extension_owner);
    END LOOP;
    EXECUTE format('ALTER TYPE ddlgate.defined_item OWNER TO %s', extension_owner);
END
$$;

DROP TABLE ddlgate.earlier_object;

-- pg_repack passes over a table that has a trigger of this name.  It would lose what is written
-- directly, and its copy of a table that decoding reads would break every logical slot.
DO $$
DECLARE
    keyed regclass;
BEGIN
    FOR keyed IN
        SELECT DISTINCT indrelid FROM pg_index JOIN pg_class c ON c.oid = indrelid
        WHERE relnamespace = 'ddlgate'::regnamespace AND indisunique
    LOOP
        EXECUTE format('CREATE TRIGGER repack_trigger BEFORE TRUNCATE ON %s '
                       'EXECUTE FUNCTION ddlgate.guard_table()', keyed);
    END LOOP;
END
$$;

-- See unpublished.c.
UPDATE pg_catalog.pg_class SET relrewrite = oid
WHERE oid IN (SELECT unnest(ARRAY[oid, reltoastrelid]) FROM pg_catalog.pg_class
              WHERE relnamespace = 'ddlgate'::regnamespace AND relkind = 'r');
