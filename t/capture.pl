# Each statement is captured once, in its place, wherever it runs; and the source is unharmed.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', conf => 'max_prepared_transactions = 2');
my $target = new_server('target');
replicate($source, $target);

sql($source, <<'SQL');
CREATE TABLE one (n int) \; INSERT INTO one VALUES (1) \; /* ; */ ALTER TABLE one ADD m text DEFAULT ';';
CREATE PROCEDURE stepwise() LANGUAGE plpgsql AS $$
BEGIN
	CREATE TABLE two (n int);
	COMMIT;
	CREATE TABLE never (n int);
	ROLLBACK;
	BEGIN
		ALTER TABLE two ADD undone int;
		PERFORM 1 / 0;
	EXCEPTION WHEN division_by_zero THEN
		EXECUTE 'ALTER TABLE two ADD handled int; INSERT INTO two VALUES (1, 2)';
	END;
END $$;
CALL stepwise();
CREATE FUNCTION in_sql() RETURNS void LANGUAGE sql AS 'CREATE TABLE three (); CREATE TABLE four ()';
SELECT in_sql();
BEGIN;
CREATE TYPE size AS ENUM ('s');
CREATE TABLE five (s size);
PREPARE TRANSACTION 'later';
CREATE TABLE six ();
COMMIT PREPARED 'later';
ALTER TYPE size ADD VALUE 'm';
INSERT INTO five VALUES ('m');
SQL
same_ok($source, $target, 'strings, routines, savepoints and prepared transactions');

sql($source, <<'SQL');
CREATE TABLE audit (tag text);
CREATE FUNCTION before_ddl() RETURNS event_trigger LANGUAGE plpgsql
	AS 'BEGIN CREATE SCHEMA IF NOT EXISTS on_demand; END';
CREATE FUNCTION after_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO public.audit VALUES (tg_tag);
	IF tg_tag = 'CREATE TABLE' THEN
		ALTER TABLE on_demand.made ADD stamp float8 DEFAULT random();
		INSERT INTO on_demand.made VALUES (1);
		UPDATE on_demand.made SET n = 2;
	END IF;
END $$;
CREATE EVENT TRIGGER a ON ddl_command_start WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION before_ddl();
CREATE EVENT TRIGGER b ON ddl_command_end EXECUTE FUNCTION after_ddl();
CREATE TABLE on_demand.made (n int);
CREATE INDEX CONCURRENTLY ON on_demand.made (n);
DROP INDEX CONCURRENTLY on_demand.made_n_idx;
DROP EVENT TRIGGER a, b;
SQL
same_ok($source, $target, 'users\' event triggers');

sql($source, <<'SQL');
CREATE EXTENSION earthdistance CASCADE;
CREATE EXTENSION citext VERSION '1.4';
ALTER EXTENSION citext UPDATE;
CREATE EXTENSION postgres_fdw;
SQL
my ($host, $port) = ($source->host, $source->port);
sql($source, <<"SQL");
CREATE SERVER itself FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'app');
CREATE USER MAPPING FOR CURRENT_USER SERVER itself;
CREATE SCHEMA imported;
IMPORT FOREIGN SCHEMA public LIMIT TO (one, two) FROM SERVER itself INTO imported;
SQL
same_ok($source, $target, 'extensions and imported foreign tables');

# The name means one table when the statement begins to wait, and another when it gets its lock.
sql($source, 'CREATE SCHEMA front; CREATE TABLE front.twin (); CREATE TABLE public.twin ()');
my ($holder, $waiter) = map { $source->background_psql('app') } 1 .. 2;
$holder->query_safe('BEGIN; DROP TABLE front.twin');
$waiter->query_until(qr/begun/,
	"SET search_path = front, public;\n\\echo begun\nALTER TABLE twin ADD late int;\n");
wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
$holder->query_safe('COMMIT');
$_->quit for $holder, $waiter;
same_ok($source, $target, 'a name is resolved after the lock wait');

# The server numbers names that a table being dropped still holds, and the target no longer does.
my $columns = 'id serial PRIMARY KEY, n int CHECK (n > 0) REFERENCES %s';
sql($source, sprintf "CREATE TABLE reused ($columns); ALTER TABLE reused RENAME TO doomed", 'reused');
my $maker = $source->background_psql('app');
$maker->query_safe(sprintf "BEGIN; CREATE TABLE reused ($columns)", 'reused');
sql($source, 'DROP TABLE doomed');
$maker->query_safe('COMMIT; INSERT INTO reused DEFAULT VALUES');
$maker->quit;
same_ok($source, $target, 'numbered names are the source\'s');

is(sql($source, <<'SQL'), "41\n41", 'capture leaves lastval() alone, in any isolation level');
CREATE SEQUENCE mine START 41;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT nextval('mine');
CREATE TABLE seven (id int PRIMARY KEY);
SELECT lastval();
COMMIT;
SQL
my $long = 'n' x 70;
is(scalar(() = sql_error($source, "CREATE VIEW $long AS SELECT 1") =~ /NOTICE/g),
	1, 'the parser\'s notices are not repeated');

sql($source, q{BEGIN; LOCK seven; PREPARE TRANSACTION 'holder'});
for my $statement ('DROP TABLE seven', 'ALTER TABLE seven ADD n int', 'CREATE INDEX CONCURRENTLY ON seven (id)')
{
	my $ender = $source->background_psql('app');

	$ender->query_until(qr/begun/, <<~'SQL');
		\echo begun
		DO $$ BEGIN
			LOOP
				PERFORM pg_terminate_backend(pid, 60000) FROM pg_locks WHERE NOT granted;
				EXIT WHEN found;
				PERFORM pg_sleep(0.01);
			END LOOP;
		END $$;
		SQL
	my (undef, undef, $error) = $source->psql('app', "CREATE TEMP TABLE scratch (); $statement");

	like($error, qr/terminating connection/, "$statement is ended while it waits");
	$ender->quit;
}
sql($source, q{COMMIT PREPARED 'holder'});
same_ok($source, $target, 'none is sent as its connection drops its temporary tables');

sql($source, 'SET ddlgate.capture = off; CREATE TABLE private ()');
sync($target);
is(sql($target, q{SELECT to_regclass('private')}), '', 'ddlgate.capture keeps DDL local');

done_testing();
