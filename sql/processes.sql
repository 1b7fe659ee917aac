-- Managing processes on one server: names, rights, history and counters.
\set VERBOSITY terse
\pset format unaligned
CREATE EXTENSION ddlgate;

-- Bad arguments
SELECT ddlgate.add_extract('Upper', 'DDL');
SELECT ddlgate.add_extract('', 'DDL');
SELECT ddlgate.add_extract(repeat('x', 21), 'DDL');
SELECT ddlgate.add_extract(NULL, 'DDL');
SELECT ddlgate.add_extract('ext', NULL);
SELECT ddlgate.add_replicat('rep', NULL, 'ext');
SELECT ddlgate.add_replicat('rep', 'unused', 'no such');
SELECT ddlgate.add_replicat('rep', 'unused', 'ext', start => NULL);
SELECT ddlgate.start_replicat('rep');
CALL ddlgate.wait_for_sync('rep');
CALL ddlgate.wait_for_sync('rep', NULL);
SELECT count(*) FROM ddlgate.status;

-- One name space, two kinds
CREATE SCHEMA shop;
CREATE ROLE regress_clerk;
GRANT EXECUTE ON FUNCTION ddlgate.drop_extract TO regress_clerk;
SELECT ddlgate.add_extract('ext', 'DDL INCLUDE MAPPED; TABLE shop.*;');
SELECT ddlgate.add_extract('ext', 'DDL');
SELECT ddlgate.add_replicat('ext', 'unused', 'ext');
SELECT ddlgate.stop_replicat('ext');
SELECT ddlgate.drop_replicat('ext');
CALL ddlgate.wait_for_sync('ext');
SELECT name, kind, state, pid, lag_bytes, lag, last_error FROM ddlgate.status;

-- A grant does not make a manager.
SET ROLE regress_clerk;
SELECT ddlgate.drop_extract('ext');
SELECT * FROM ddlgate.status;
SELECT * FROM ddlgate.history;
RESET ROLE;
BEGIN READ ONLY;
SELECT ddlgate.drop_extract('ext');
ROLLBACK;

-- Only what commits is counted, and a rolled-back drop keeps the counts.
BEGIN ISOLATION LEVEL SERIALIZABLE;
CREATE VIEW shop.kept AS SELECT;
SAVEPOINT outer_one;
SAVEPOINT inner_one;
CREATE VIEW shop.undone AS SELECT;
RELEASE inner_one;
ROLLBACK TO outer_one;
SAVEPOINT released;
CREATE VIEW public.outside AS SELECT;
RELEASE released;
COMMIT;
BEGIN;
DROP VIEW shop.kept;
SELECT ddlgate.drop_extract('ext');
ROLLBACK;
DROP VIEW shop.kept, outside;
SELECT optype, objname, scope, outcome, final_statement FROM ddlgate.history;
SELECT process, operations, mapped, unmapped, other, excluded FROM ddlgate.stats;

-- A new process of the same name starts afresh.
SELECT ddlgate.drop_extract('ext');
BEGIN;
SELECT ddlgate.add_extract('ext', 'DDL');
DROP SCHEMA shop;
COMMIT;
SELECT optype, objtype FROM ddlgate.history;
SELECT operations FROM ddlgate.stats;

-- A publication of all tables is named, and forbids none of ddlgate's own updates and deletes.
CREATE PUBLICATION everything FOR ALL TABLES;
SELECT ddlgate.add_extract('published', 'DDL');
SELECT item, ok FROM ddlgate.check_setup() WHERE item LIKE 'publication%';
CREATE VIEW noted AS SELECT;
DROP VIEW noted;
SELECT ddlgate.drop_extract('published');
DROP PUBLICATION everything;

-- That takes a key, except in the tables that are written directly or have REPLICA IDENTITY FULL.
SELECT relname FROM pg_class c
WHERE relnamespace = 'ddlgate'::regnamespace AND relkind = 'r'
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary)
ORDER BY 1;

-- Every function and view says what it is for.
SELECT pg_describe_object(classid, objid, 0) AS undescribed
FROM pg_depend d
LEFT JOIN pg_class c ON classid = 'pg_class'::regclass AND c.oid = objid
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ddlgate') AND deptype = 'e'
  AND (classid = 'pg_proc'::regclass OR c.relkind = 'v')
  AND NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (classid, d.objid));

DROP EXTENSION ddlgate;
DROP SCHEMA ddlgate;
DROP ROLE regress_clerk;
