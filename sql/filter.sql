-- Scopes, clauses, comments and DDLSUBST, as explain_ddl shows them.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE EXTENSION ddlgate;
CREATE SCHEMA app;
CREATE SCHEMA hr;
CREATE TABLE app.a (id int PRIMARY KEY, n serial);
CREATE TABLE app.b (id int PRIMARY KEY);
CREATE INDEX a_by_n ON app.a (n);
CREATE TABLE app.log (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE hr.log_1 PARTITION OF app.log FOR VALUES FROM (0) TO (10);
CREATE TEMPORARY TABLE scratch ();
SELECT ddlgate.add_extract('ext', '');
INSERT INTO ddlgate.process VALUES ('rep', 'r');

CREATE FUNCTION judge(process text, params text, statements text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT ddlgate.set_params(process, params);
    SELECT format('%s %s %s %s, %s: %s', CASE WHEN included THEN '+' ELSE '-' END,
                  optype, objtype, objname, scope, rule)
    FROM ddlgate.explain_ddl(process, statements)
$$;
CREATE FUNCTION final(process text, params text, statements text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT ddlgate.set_params(process, params);
    SELECT coalesce(final_statement, '-') FROM ddlgate.explain_ddl(process, statements)
$$;

-- Of two MAPSESSIONSCHEMA options for one schema, the later counts.
SELECT final('rep', 'DDLOPTIONS MAPSESSIONSCHEMA public TARGET a, MAPSESSIONSCHEMA public TARGET b',
             'CREATE TABLE t ()');

-- Some INCLUDE and no EXCLUDE
SELECT judge('ext', $$
    DDL &
    INCLUDE UNMAPPED OBJTYPE 'table' OBJNAME 'EMP*' &
    INCLUDE MAPPED OBJNAME * &
    EXCLUDE MAPPED OBJNAME "ec2"
    TABLE app.*;$$, $$
    CREATE TABLE hr.employee (); CREATE TABLE app.orders (); CREATE TABLE hr.dept ();
    CREATE TABLE app.ec2 (); CREATE SEQUENCE hr.emp_seq; CREATE USER somebody$$);
SELECT to_regclass('app.orders') IS NULL AS nothing_ran;

-- An ordinary connection's statement may not count at all.
SELECT judge('ext', 'DDL; DDLOPTIONS IGNOREAPPLOPS', 'DROP TABLE app.a');

-- Without a DDL parameter
SELECT judge('ext', 'TABLE app.*;', 'DROP TABLE app.a');
SELECT judge('rep', 'MAP app.*, TARGET app.*;', 'DROP TABLE hr.x');

-- Scope goes by the base object.
SELECT judge('ext', 'DDL; TABLE app.a; TABLE app.log; SEQUENCE app.*;', $$
    DROP INDEX app.a_by_n; ALTER SEQUENCE app.a_n_seq RESTART; COMMENT ON COLUMN app.a.id IS '';
    GRANT SELECT ON app.a, app.b TO PUBLIC; ALTER TABLE app.b RENAME TO a;
    ALTER TABLE hr.log_1 ADD CHECK (id > 0); CREATE SEQUENCE app.s; CREATE TYPE app.t AS ();
    CREATE SCHEMA IF NOT EXISTS app; DROP SCHEMA hr; CREATE EXTENSION hstore$$);

-- Exclusions win, for partitions too, and wildcards keep out of the server's schemas.
SELECT judge('ext', 'DDL INCLUDE MAPPED; TABLE *.*; TABLE app.a; TABLEEXCLUDE app.?; TABLEEXCLUDE app.log; SCHEMAEXCLUDE o*d', $$
    DROP TABLE app.a; CREATE TABLE app.aa (); DROP TABLE hr.log_1; CREATE SCHEMA old;
    CREATE TABLE old.t (); GRANT SELECT ON pg_class TO PUBLIC; CREATE TABLE information_schema.t ()$$);

-- Case, quotes, escapes and databases
SELECT judge('ext', $$DDL; TABLE App."Big*"; TABLE app.what\?; TABLE elsewhere.hr.*; TABLE contrib_*.hr.x;$$, $$
    CREATE TABLE app."BigOne" (); CREATE TABLE app.bigone (); CREATE TABLE app."what?" ();
    CREATE TABLE app.whats (); CREATE TABLE hr.x (); CREATE TABLE hr.y ()$$);

-- OPTYPE, OBJTYPE and OBJNAME
SELECT judge('ext', $$DDL INCLUDE OPTYPE RENAME INCLUDE OBJNAME a_by_* INCLUDE OBJNAME hr.b
                      INCLUDE OPTYPE (CREATE, DROP) OBJTYPE 'USER' OBJNAME j*$$, $$
    ALTER TABLE app.b RENAME id TO key; ALTER TABLE app.b ADD x int; DROP INDEX app.a_by_n;
    ALTER TABLE app.b SET SCHEMA hr; CREATE ROLE jo; CREATE ROLE al; ALTER ROLE jo LOGIN$$);

-- What no rule can send
SELECT judge('ext', 'DDL; TABLE *.*;', $$
    DROP TABLE scratch; DROP TABLE IF EXISTS app.gone; VACUUM app.a; ALTER SYSTEM RESET ALL;
    DROP EXTENSION ddlgate; SELECT 1$$);

-- Truncates go with the rows.
SELECT judge('ext', $$DDL EXCLUDE ALL; TABLE app.a; IGNORETRUNCATES; TABLE app.b;$$,
             'TRUNCATE app.a, app.b, app.log');
SELECT judge('ext', $$DDL INCLUDE OTHER EXCLUDE OPTYPE TRUNCATE OBJNAME log; TABLE app.*;$$,
             'TRUNCATE app.a, app.log, hr.log_1');

-- A replicat's scope goes by source names, and its clauses by target names.
SELECT judge('rep', $$DDL INCLUDE MAPPED OBJNAME dr_*.* EXCLUDE INSTR 'dr_app.no'
                      MAP app.t_*, TARGET dr_*.old_*; MAP app.t_x, TARGET dr_x.x; MAP app.*, TARGET dr_*.*;$$, $$
    DROP TABLE app.t_x, app.t_y, app.z, dr_app.z; DROP TABLE app.no$$);
SELECT objname, scope FROM ddlgate.explain_ddl('rep', 'DROP TABLE z', 'app');
SELECT objname FROM ddlgate.explain_ddl('rep', 'DROP TABLE app.t_' || repeat('x', 60));
SELECT judge('rep', 'DDLOPTIONS IGNOREMAPPING; MAP app.*, TARGET copy.*;', 'DROP TABLE app.a');

-- A statement is narrowed to the objects that pass.
SELECT final('ext', 'DDL INCLUDE MAPPED; TABLE app.a;', 'DROP TABLE app.b, app.a, scratch CASCADE');

-- Code and comments are told apart as the server does it.
SELECT included, statement
FROM ddlgate.set_params('ext', $$DDL INCLUDE ALL EXCLUDE INSTRCOMMENTS 'Keep Local'
                                 EXCLUDE INSTRWORDS 'add " key"'$$),
     unnest(ARRAY[
         '/* KEEP LOCAL */ DROP TABLE app.a',
         'DROP TABLE app.a -- keep local',
         'DROP /* a /* b */ keep local */ TABLE app.a',
         'DROP /* keep */ TABLE /* local */ app.a',
         $$COMMENT ON TABLE app.a IS '-- keep local'$$,
         $$COMMENT ON TABLE app.a IS E'\' /* keep local */'$$,
         $$COMMENT ON TABLE app.a IS $x$ /* keep local */ $x$ $$,
         'CREATE TABLE app."/* keep local */" ()',
         'ALTER TABLE app.a ADD PRIMARY KEY (n)',
         'ALTER TABLE app.a ADD monkey int',
         'ALTER TABLE app.a ADD x int /* the key */']) AS statement,
     ddlgate.explain_ddl('ext', statement);
SELECT judge('ext', $$DDL INCLUDE INSTRCOMMENTSWORDS 'b a'$$, $$
    -- a, b
    DROP TABLE app.a; DROP TABLE app.b; /* a */ DROP /* b */ TABLE app.log$$);

-- DDLSUBST runs in order, between the two times for removing comments.
\set statement '''/* Fast */ CREATE TABLE app.fast/**/(c text DEFAULT ''''/* FAST */'''') -- end'''
SELECT final('ext', $$DDL; DDLSUBST 'fast' WITH 'slow'; DDLSUBST 'SLOW' WITH 'slow_2'$$, :statement);
SELECT final('ext', $$DDL; DDLOPTIONS REMOVECOMMENTS BEFORE; DDLSUBST 'text' WITH 'name /* new */'$$, :statement);
SELECT final('ext', $$DDL; DDLOPTIONS REMOVECOMMENTS AFTER; DDLSUBST '/**/' WITH '_x/* new */'$$, :statement);
SELECT final('rep', $$MAP app.*, TARGET copy.*;
                      DDLSUBST 'copy.' WITH 'copy.v_' INCLUDE OBJTYPE 'VIEW' EXCLUDE OBJNAME copy.b$$,
             'DROP VIEW app.a; DROP VIEW app.b; DROP TABLE app.a');

-- Its result must be one statement.
SELECT final('rep', $$DDLSUBST 'x' WITH 'x; DROP TABLE y'$$, 'DROP TABLE app.x');
SELECT final('ext', $$DDL; DDLSUBST 'TABLE' WITH 'TABEL'$$, 'DROP TABLE app.a');

-- EXPLAIN ANALYZE runs its statement.
SELECT final('ext', 'DDL', $$EXPLAIN ANALYZE CREATE TABLE app.c AS SELECT 1;
                             EXPLAIN (COSTS off, ANALYZE) SELECT 1 INTO app.c;
                             EXPLAIN (ANALYZE off) CREATE TABLE app.c AS SELECT 1;
                             EXPLAIN ANALYZE SELECT 1$$);

-- A dry run writes nothing, and its schema need not exist yet.
SELECT ddlgate.set_params('ext', 'DDL INCLUDE MAPPED; TABLE later.*;');
BEGIN READ ONLY;
SELECT ddlgate.get_params('ext');
SELECT objname, scope, included FROM ddlgate.explain_ddl('ext', 'CREATE TABLE t ()', 'later');
SELECT * FROM ddlgate.explain_ddl('ext', 'CREATE TABLE t ()', '');
ROLLBACK;

-- Passwords are not shown.
SELECT final('ext', 'DDL', $$CREATE ROLE jo PASSWORD 'hunter2'$$) !~ 'hunter2';

-- Many wildcards and many lines
SELECT scope FROM ddlgate.set_params('ext', 'DDL; TABLE app.' || repeat('*a', 50) || '*b*;'),
                  ddlgate.explain_ddl('ext', 'CREATE TABLE app.' || repeat('a', 63) || ' ()');
SELECT judge('ext', 'DDL;' || string_agg(format('TABLE app.t%1$s; TABLE s%1$s.*; TABLE *.*_%1$s;', n), ''), $$
    CREATE TABLE app.t3400 (); CREATE TABLE app.t3401 (); CREATE TABLE s17.x ();
    CREATE TABLE hr.x_17 (); CREATE TABLE hr.x_017 ()$$)
FROM generate_series(1, 3400) AS n;

DROP EXTENSION ddlgate;
DROP FUNCTION judge, final;
DROP SCHEMA app, hr CASCADE;
