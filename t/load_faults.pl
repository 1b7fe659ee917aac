# A load that is interrupted or overtaken by DDL goes on, and copies no finished table again.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');

# So few locks that the definitions of some dozens of tables have to commit in parts.
my $target = new_server('target', conf => "max_locks_per_transaction = 10\nmax_connections = 20");

my $BIG = 'CREATE TABLE m_big (id int PRIMARY KEY, n int, note text);';

# The load stops at a row of m_big for as long as a prepared transaction keeps the gate shut.
my $GATE = <<"SQL";
$BIG
CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
CREATE TRIGGER gate BEFORE INSERT ON m_big FOR EACH ROW WHEN (NEW.id = 5000)
    EXECUTE FUNCTION wait_at_gate();
ALTER TABLE m_big ENABLE ALWAYS TRIGGER gate;
BEGIN;
SELECT pg_advisory_xact_lock(1);
PREPARE TRANSACTION 'gate';
SQL

my $AT_GATE = q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted};

# One job takes them in the order of their sizes.
sql($source, <<"SQL");
$BIG
CREATE TABLE a_first (id int PRIMARY KEY, note text);
INSERT INTO a_first SELECT g, repeat('a', 300) FROM generate_series(1, 12000) g;
INSERT INTO m_big SELECT g, g, repeat('m', 300) FROM generate_series(1, 9000) g;
CREATE TYPE colour AS ENUM ('red', 'blue');
CREATE SCHEMA z;
CREATE TABLE z.last AS SELECT 1 AS n, 'red'::colour;
CREATE TABLE z.other AS SELECT 2 AS n, 'blue'::colour;
ANALYZE;
SQL

# Runs a load into a new database, and a fault while it waits at the gate. Returns the log of it.
sub load_with
{
	my ($db, $fault, $script) = @_;
	my $offset = -s $target->logfile;

	sql($target, "CREATE DATABASE $db");
	sql($target, "CREATE EXTENSION ddlgate; $GATE" . ($script // q{}), $db);
	replicate($source, $target, initial_load => 'all', extract_name => $db, target_db => $db, load_jobs => 1);
	wait_until($target, $AT_GATE, 1);
	my $first = sql($target, 'SELECT xmin FROM a_first WHERE id = 9', $db);

	$fault->($db);
	sql($target, q{COMMIT PREPARED 'gate'}, $db);
	sync($target, 'rep', $db);
	sql($target, 'DROP FUNCTION wait_at_gate CASCADE', $db);
	same_ok($source, $target, "equal after: $db", target_db => $db);
	is(sql($target, 'SELECT xmin FROM a_first WHERE id = 9', $db), $first, 'the finished table was copied once');
	sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);
	sql($source, "SELECT ddlgate.drop_extract('$db')");
	return PostgreSQL::Test::Utils::slurp_file($target->logfile, $offset);
}

sub crash
{
	my ($node) = @_;
	my $job = sql($target, q{SELECT pid FROM pg_locks WHERE NOT granted});

	$node->stop('immediate');
	$node->start;
	wait_until($target, "$AT_GATE AND pid <> $job", 1);
	return;
}

sub migrate
{
	my ($script) = @_;

	return sub { sql($source, "SET lock_timeout = '10s'; $script") };
}

load_with(
	writes => sub {
		my ($db) = @_;

		eventually_is($target, <<~'SQL', 'done 12000 t t, copying t, waiting 0', 'progress is visible', $db);
			SELECT string_agg(CASE state
				WHEN 'done' THEN concat_ws(' ', state, rows_copied, bytes_copied > 3600000, time_left = '0')
				WHEN 'copying' THEN concat_ws(' ', state, rows_copied BETWEEN 1 AND 5000 AND bytes_per_second > 0
					AND bytes_estimated BETWEEN 2500000 AND 3500000 AND time_left IS NOT NULL)
				ELSE state || ' ' || rows_copied END, ', ' ORDER BY table_name)
			FROM ddlgate.load_progress WHERE table_name <> 'z.other'
			SQL
		eventually_is($target, 'SELECT state, last_error FROM ddlgate.status',
			'loading|waiting for a lock held by a prepared transaction', 'and so is what it waits for', $db);
		is(sql($target, 'SELECT count(*) FROM a_first; SELECT count(*) FROM m_big', $db),
			"12000\n0", 'a finished table can be read');
		is(sql($source, q{SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
			WHERE relnamespace IN ('public'::regnamespace, 'z'::regnamespace)}), 0, 'the source has no table locked');
		sql($source, <<~'SQL');
			UPDATE m_big SET n = -n WHERE id IN (1, 9000);
			UPDATE z.last SET n = n + 1;
			DELETE FROM a_first WHERE id = 1;
			CREATE TABLE newcomer AS SELECT 3 AS n;
			SQL
	});

my $log = load_with(migrations => migrate(<<'SQL'));
ALTER TABLE m_big ADD extra int DEFAULT 7, DROP note;
ALTER TABLE m_big RENAME n TO m;
ALTER TABLE m_big RENAME m TO n;
ALTER TABLE m_big DROP extra, ADD note text DEFAULT repeat('m', 300);
CREATE INDEX CONCURRENTLY by_n ON z.last (n);
ALTER TABLE z.last RENAME TO z; ALTER TABLE z.other RENAME TO last; ALTER TABLE z.z RENAME TO other;
ALTER TYPE colour RENAME VALUE 'blue' TO 'green';
ALTER TYPE colour RENAME VALUE 'red' TO 'blue';
ALTER SCHEMA z RENAME TO y; CREATE SCHEMA z;
ALTER TABLE y.last SET SCHEMA z;
SQL
unlike($log, qr/copy again|will try again/, 'DDL that rewrites nothing costs nothing');
sql($source, 'ALTER TABLE y.other SET SCHEMA z; ALTER TABLE m_big ALTER note DROP DEFAULT; VACUUM FULL ANALYZE m_big');

like(
	load_with(truncation => migrate('UPDATE z.last SET n = n + 1; TRUNCATE z.last; INSERT INTO z.last VALUES (5)')),
	qr/copy again: .*"last" was rewritten, truncated or dropped/, 'a truncation spoils its table');
load_with(rewrite => migrate('ALTER TABLE z.other ALTER n TYPE bigint USING n + random()'));
load_with(removal => migrate('UPDATE z.other SET n = 6; DROP TABLE z.other'));

# The stream brings these statements while the tables that they read are empty.
load_with(
	backlog => sub {
		sql($source, <<~'SQL');
			ALTER TABLE a_first ADD ref int DEFAULT 1 REFERENCES m_big;
			CREATE MATERIALIZED VIEW ratio AS SELECT n, 1 / (SELECT count(*) FROM m_big) AS share FROM z.last;
			CREATE UNIQUE INDEX ON ratio (n);
			CREATE MATERIALIZED VIEW above AS TABLE ratio;
			REFRESH MATERIALIZED VIEW CONCURRENTLY ratio;
			SQL
		crash($source);
		crash($target);
	});
sql($source, 'ALTER TABLE a_first DROP ref');

load_with(
	ended_job => sub {
		my $job = sql($target, q{SELECT pid FROM pg_locks WHERE NOT granted});

		sql($target, "SELECT pg_terminate_backend($job)");
		wait_until($target, "$AT_GATE AND pid <> $job", 1);
		sql($target, q{SELECT ddlgate.stop_replicat('rep')}, $_[0]);
		is(sql($target, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'ddlgate copy job'}),
			0, 'jobs stop with their replicat');
		sql($target, q{SELECT ddlgate.start_replicat('rep')}, $_[0]);
	});

# The definitions stop at a type that an open transaction is making too.
sql($source, <<'SQL');
CREATE SCHEMA many;
CREATE EXTENSION citext SCHEMA many;
SELECT format('CREATE TABLE many.t%s (id serial PRIMARY KEY, c colour, t many.citext)', g),
       format('INSERT INTO many.t%s DEFAULT VALUES', g)
FROM generate_series(1, 40) g \gexec
CREATE VIEW many.v AS SELECT id FROM many.t1;
CREATE TABLE z.zz ();
SQL
sql($target, q{CREATE SCHEMA z; BEGIN; CREATE TABLE z.zz (); PREPARE TRANSACTION 'gate'});
replicate($source, $target, initial_load => 'all');
wait_until($target, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
is(sql($target, q{SELECT to_regclass('many.t1')}), 'many.t1', 'many definitions commit in parts');
sql($source, 'DROP TABLE many.t2');
$target->stop('immediate');
$target->start;
sql($target, q{ROLLBACK PREPARED 'gate'});
same_ok($source, $target, 'and start over after a crash');

done_testing();
