# The code of a target table runs as its owner, or as run_as, and can gain nothing.
use strict;
use warnings;

use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new;

$pair->both(<<~'SQL');
	CREATE TABLE mine (id int PRIMARY KEY, n int);
	CREATE TABLE other (id int PRIMARY KEY);
	SQL
$pair->target(<<~'SQL');
	CREATE ROLE alice;
	CREATE SCHEMA tools AUTHORIZATION alice;
	ALTER ROLE alice SET search_path = nowhere;
	ALTER ROLE alice IN DATABASE app SET search_path = tools, public;
	ALTER TABLE mine OWNER TO alice;
	ALTER TABLE other ADD who text DEFAULT current_user || ' ' || current_setting('search_path');
	GRANT SELECT ON other TO alice;
	SET ROLE alice;
	CREATE TABLE tools.log (line serial, what text);
	CREATE FUNCTION tools.note(what text) RETURNS bool LANGUAGE plpgsql AS $$
	BEGIN
		INSERT INTO log (what) VALUES (what || ':' || current_user);
		RETURN true;
	END $$;
	CREATE FUNCTION tools.watch() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM note(format('%s:%s:%s', TG_NAME, TG_OP, (SELECT count(*) FROM other)));
		PERFORM set_config('search_path', 'nowhere', false) WHERE TG_NAME = 'after';
		NEW.n = NEW.n + 1;
		RETURN CASE WHEN NEW.id = 0 THEN NULL WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END;
	END $$;
	CREATE TRIGGER before BEFORE INSERT OR UPDATE OR DELETE ON mine FOR EACH ROW EXECUTE FUNCTION tools.watch();
	CREATE TRIGGER after AFTER INSERT OR UPDATE OR DELETE ON mine FOR EACH ROW EXECUTE FUNCTION tools.watch();
	CREATE TRIGGER ordinary AFTER INSERT ON mine FOR EACH ROW EXECUTE FUNCTION tools.watch();
	CREATE TRIGGER emptied AFTER TRUNCATE ON mine EXECUTE FUNCTION tools.watch();
	CREATE CONSTRAINT TRIGGER late AFTER INSERT ON mine INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION tools.watch();
	ALTER TABLE mine ENABLE REPLICA TRIGGER before, ENABLE ALWAYS TRIGGER after,
		ENABLE ALWAYS TRIGGER emptied, ENABLE ALWAYS TRIGGER late;
	SQL
my $log = 'WITH gone AS (DELETE FROM tools.log RETURNING *) SELECT what FROM gone ORDER BY line';

$pair->source(<<~'SQL');
	BEGIN;
	INSERT INTO other VALUES (1);
	INSERT INTO mine VALUES (0, 0), (1, 0);
	INSERT INTO other VALUES (2);
	UPDATE mine SET n = 10 WHERE id = 1;
	INSERT INTO other VALUES (3);
	COMMIT;
	SQL
$pair->target_is(
	$log,
	'before:INSERT:1:alice before:INSERT:1:alice after:INSERT:1:alice '
	  . 'before:UPDATE:2:alice after:UPDATE:2:alice late:INSERT:3:alice',
	'triggers fire as the owner under its search_path, see earlier rows, and may be deferred');
$pair->target_is('TABLE mine', '1|11', 'a BEFORE trigger changes or skips a row');
$pair->target_is(
	'SELECT DISTINCT who FROM other',
	'postgres "$user", public',
	'neither role nor settings reach the next table');

$pair->source('DELETE FROM mine WHERE id = 1; TRUNCATE mine, other');
$pair->target_is(
	$log,
	'before:DELETE:3:alice after:DELETE:3:alice emptied:TRUNCATE:0:alice',
	'delete and truncate triggers too');

$pair->target(<<~'SQL');
	SET ROLE alice;
	ALTER TABLE mine DISABLE TRIGGER USER, ADD fresh bool DEFAULT tools.note('default'),
		ADD CONSTRAINT noted CHECK (tools.note('check')),
		ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
	SQL
$pair->source('INSERT INTO mine VALUES (2, 0)');
$pair->target_is($log, 'default:alice check:alice', 'defaults and checks; forced row security is no bar');

$pair->target('ALTER TABLE mine DROP fresh, DROP CONSTRAINT noted, ENABLE ALWAYS TRIGGER late');
for my $attempt ('RESET ROLE', 'SET SESSION AUTHORIZATION postgres', 'CREATE TEMP TABLE trap ()')
{
	$pair->target(<<~"SQL");
		CREATE OR REPLACE FUNCTION tools.watch() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN $attempt; RETURN NEW; END'
		SQL
	$pair->abends(
		'INSERT INTO mine SELECT max(id) + 1 FROM mine',
		qr/cannot .* within security-/,
		"a deferred trigger cannot $attempt");
	$pair->skip_transaction;
	$pair->rows('SELECT');
}

$pair->source('CREATE SCHEMA gate; CREATE TABLE gate.history_entry (id int)');
for my $table ('pg_catalog.pg_class', 'information_schema.sql_parts', 'ddl*.*')
{
	$pair->rules("MAP gate.*, TARGET $table;");
	$pair->abends('INSERT INTO gate.history_entry VALUES (1)', qr/never targets/, "$table takes no rows");
	$pair->skip_transaction;
}
$pair->rules(q{});

$pair->both('CREATE SCHEMA s; CREATE TABLE s.doc (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, open bool)');
$pair->rows(<<~'SQL');
	CREATE ROLE clerk;
	GRANT UPDATE ON s.doc_id_seq TO clerk;
	ALTER TABLE s.doc ADD who text DEFAULT current_user;
	SELECT ddlgate.stop_replicat('rep');
	SELECT ddlgate.alter_replicat('rep', run_as => 'clerk');
	SELECT ddlgate.start_replicat('rep');
	SQL
$pair->abends('INSERT INTO s.doc (open) VALUES (true), (true)', qr/Grant USAGE/, 'run_as needs the schema');
$pair->resume('GRANT USAGE ON SCHEMA s TO clerk');
$pair->abends('SELECT', qr/Grant INSERT on s.doc/, 'and INSERT');
$pair->resume('GRANT SELECT, INSERT (id, open) ON s.doc TO clerk');
$pair->target_is('SELECT DISTINCT who FROM s.doc', 'clerk', 'the table\'s code runs as it');
for my $step ([ UPDATE => 'UPDATE s.doc SET open = false' ],
	[ DELETE => 'DELETE FROM s.doc WHERE id = 1' ], [ TRUNCATE => 'TRUNCATE s.doc' ])
{
	$pair->abends($step->[1], qr/Grant $step->[0] on s.doc/, "it needs $step->[0]");
	$pair->resume("GRANT $step->[0] ON s.doc TO clerk");
	$pair->rows('SELECT');
}

$pair->target(<<~'SQL');
	GRANT INSERT ON s.doc TO clerk;
	ALTER TABLE s.doc ENABLE ROW LEVEL SECURITY;
	CREATE POLICY open_only ON s.doc USING (open);
	SQL
$pair->source(<<~'SQL');
	INSERT INTO s.doc (open) VALUES (true), (true);
	DELETE FROM s.doc WHERE id = 3;
	SQL
$pair->agree('(SELECT id, open FROM s.doc)', 'rows that its policies allow are applied');
$pair->abends('UPDATE s.doc SET open = false', qr/violates row-level security/, 'others are not');
$pair->skip_transaction;
$pair->rows('UPDATE s.doc SET open = false');
$pair->abends('DELETE FROM s.doc', qr/keeps the row from role "clerk"/, 'nor is a hidden row deleted');
$pair->resume('ALTER ROLE clerk BYPASSRLS');
$pair->target_is('SELECT count(*) FROM s.doc', 0, 'but with BYPASSRLS');

done_testing();
