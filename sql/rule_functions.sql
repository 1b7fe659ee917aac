-- Adding and dropping rules one at a time.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE EXTENSION ddlgate;
SELECT ddlgate.add_extract('ext', '');
INSERT INTO ddlgate.process VALUES ('rep', 'r');

SELECT ddlgate.add_rule('ext', 'include', 'mapped') AS include \gset
SELECT ddlgate.add_table('ext', 'Shop.*');
SELECT ddlgate.add_rule('ext', 'EXCLUDE', optype => 'drop, alter', objtype => 'materialized view',
                        objname => 'comment', instr => 'it''s', instrcomments => '--') AS exclude \gset
SELECT ddlgate.add_table('ext', E'"a;b"."two\nlines"');
SELECT ddlgate.add_param('ext', 'ddloptions report, removecomments after');
SELECT ddlgate.add_param('ext', 'EXTTRAIL aa') IS NULL;
SELECT ddlgate.add_map('rep', 'shop.*', '"Copy".*');
SELECT ddlgate.add_param('rep', 'DDL') AS only_include \gset
SELECT ddlgate.add_param('rep', 'DDLOPTIONS MAPSESSIONSCHEMA a TARGET b') AS session \gset
SELECT ddlgate.add_param('rep', 'DDLOPTIONS MAPSCHEMAS');
SELECT * FROM ddlgate.rules;
SELECT ddlgate.get_params('ext');

-- Refused calls change nothing.
CREATE TEMPORARY TABLE before AS TABLE ddlgate.rules;
SELECT ddlgate.add_rule('ext', 'permit');
SELECT ddlgate.add_rule('ext', 'include', 'some');
SELECT ddlgate.add_rule('ext', 'include', objtype => 'tabel');
SELECT ddlgate.add_rule('ext', 'include', objname => 'a.* EXCLUDE ALL');
SELECT ddlgate.add_rule('nobody', 'include');
SELECT ddlgate.add_table('ext', 'a.*; TABLE b.*');
SELECT ddlgate.add_table('ext', NULL);
SELECT ddlgate.add_table('rep', 'a.*');
SELECT ddlgate.add_map('ext', 'a.*', 'b.*');
SELECT ddlgate.add_param('ext', 'DDL INCLUDE OTHER');
SELECT ddlgate.add_param('ext', 'TABLE a.*; TABLE b.*;');
SELECT ddlgate.add_param('ext', '-- nothing');
SELECT ddlgate.drop_rule(:include);
SELECT ddlgate.drop_rule(:only_include);
SELECT ddlgate.drop_rule(:session);
SELECT ddlgate.drop_rule(0);
SELECT count(*) FROM before FULL JOIN ddlgate.rules AS after USING (id)
WHERE before IS DISTINCT FROM after;

-- An extract may give up its last INCLUDE, and then takes no EXCLUDE.
SELECT ddlgate.drop_rule(:exclude), ddlgate.drop_rule(:include);
SELECT ddlgate.add_rule('ext', 'exclude', objtype => 'trigger');
SELECT ddlgate.get_params('ext');

-- A change holds from the next statement on, and a rollback takes it back.
SELECT ddlgate.set_params('ext', 'DDL INCLUDE OBJNAME first*');
CREATE TABLE first_1 ();
BEGIN;
SELECT ddlgate.set_params('ext', 'DDL INCLUDE OBJNAME second*');
CREATE TABLE second_1 ();
SAVEPOINT changed;
SELECT ddlgate.set_params('ext', 'DDL EXCLUDE ALL');
CREATE TABLE undone ();
ROLLBACK TO changed;
CREATE TABLE second_2 ();
COMMIT;

-- So does a direct write, as in a restore.
SET session_replication_role = replica;
UPDATE ddlgate.rule SET definition = 'DDL INCLUDE OBJNAME first*' WHERE process = 'ext';
RESET session_replication_role;
CREATE TABLE second_3 ();
SELECT objname, outcome, rule FROM ddlgate.history WHERE objname ~ 'first|second' ORDER BY id;

-- A row that does not read is named, and can be replaced.
UPDATE ddlgate.rule SET definition = 'NONSENSE' WHERE process = 'ext';
\set SHOW_CONTEXT errors
SELECT ddlgate.get_params('ext');
SELECT ddlgate.set_params('ext', '');

DROP TABLE first_1, second_1, second_2, second_3;
DROP EXTENSION ddlgate;
