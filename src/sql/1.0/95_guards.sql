
-- Whoever can change a table above, or call a function, can become a superuser on a target.

CREATE FUNCTION ddlgate.guard_table() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'ddlgate_guard_table';
COMMENT ON FUNCTION ddlgate.guard_table IS 'internal: refuses writes by pg_write_all_data';
REVOKE ALL ON FUNCTION ddlgate.guard_table FROM PUBLIC;

DO $$
DECLARE
    guarded regclass;
    favoured text;
BEGIN
    FOR guarded IN
        SELECT oid FROM pg_class WHERE relnamespace = 'ddlgate'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE format('CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s '
                       'EXECUTE FUNCTION ddlgate.guard_table()', guarded);
    END LOOP;

    -- ALTER DEFAULT PRIVILEGES is meant for an application's objects.
    FOR favoured IN
        SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_default_acl, aclexplode(defaclacl)
        WHERE pg_get_userbyid(defaclrole) = current_user
          AND defaclnamespace IN (0, 'ddlgate'::regnamespace)
          AND grantee NOT IN (defaclrole, 'pg_monitor'::regrole)
    LOOP
        EXECUTE format('REVOKE CREATE ON SCHEMA ddlgate FROM %1$s; '
                       'REVOKE ALL ON ALL TABLES IN SCHEMA ddlgate FROM %1$s; '
                       'REVOKE ALL ON ALL SEQUENCES IN SCHEMA ddlgate FROM %1$s; '
                       'REVOKE ALL ON ALL ROUTINES IN SCHEMA ddlgate FROM %1$s', favoured);
    END LOOP;
END
$$;
