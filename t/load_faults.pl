# A load that is interrupted starts over by itself, and never shows half a table.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');

# So few locks that a load of some dozens of tables has to commit in parts.
my $target = new_server('target', conf => "max_locks_per_transaction = 10\nmax_connections = 20");

my $BIG = 'CREATE TABLE m_big (id int PRIMARY KEY, n int);';

# The load stops at a row of m_big for as long as a prepared transaction keeps the gate shut.
my $GATE = <<"SQL";
$BIG
CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
CREATE TRIGGER gate BEFORE INSERT ON m_big FOR EACH ROW WHEN (NEW.id = 10500)
    EXECUTE FUNCTION wait_at_gate();
ALTER TABLE m_big ENABLE ALWAYS TRIGGER gate;
BEGIN;
SELECT pg_advisory_xact_lock(1);
PREPARE TRANSACTION 'gate';
SQL

my $AT_GATE  = q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted};
my $PROGRESS = <<'SQL';
SELECT string_agg(format('%s %s', state, rows_copied), ', ' ORDER BY table_name)
FROM ddlgate.load_progress WHERE table_name IN ('public.a_first', 'public.m_big', 'public.z_last')
SQL

sql($source, <<"SQL");
$BIG
INSERT INTO m_big SELECT g, g FROM generate_series(1, 11000) g;
CREATE TYPE colour AS ENUM ('red', 'blue');
CREATE TABLE a_first AS SELECT 1 AS n;
CREATE TABLE z_last AS SELECT 1 AS n, 'red'::colour;
CREATE TABLE z_other AS SELECT 2 AS n, 'blue'::colour;
SQL

# Runs a load into a new database, and a fault while it waits at the gate.
sub load_with
{
	my ($db, $fault, $script) = @_;

	sql($target, "CREATE DATABASE $db");
	sql($target, "CREATE EXTENSION ddlgate; $GATE" . ($script // q{}), $db);
	replicate($source, $target, initial_load => 'all', extract_name => $db, target_db => $db);
	wait_until($target, $AT_GATE, 1);
	$fault->($db);
	sql($target, q{COMMIT PREPARED 'gate'}, $db);
	sync($target, 'rep', $db);
	sql($target, 'DROP FUNCTION wait_at_gate CASCADE', $db);
	same_ok($source, $target, "equal after: $db", target_db => $db);
	sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);
	return;
}

sub crash_target
{
	$target->stop('immediate');
	$target->start;
	wait_until($target, $AT_GATE, 1);
	return;
}

load_with(
	writes => sub {
		my ($db) = @_;

		is(sql($target, $PROGRESS, $db), 'copied 1, copying 10000, waiting 0', 'progress is visible');
		is(sql($target, 'SELECT state FROM ddlgate.status', $db), 'loading', 'and the state');
		is(sql($target, q{SELECT count(*), to_regclass('a_first') FROM m_big}, $db),
			'0|', 'but none of the work');
		sql($source, <<'SQL');
UPDATE m_big SET n = -n WHERE id IN (1, 11000);
UPDATE z_last SET n = n + 1;
INSERT INTO a_first VALUES (2);
CREATE TABLE newcomer AS SELECT 3 AS n;
SQL
	});

my %OVERTAKING = (
	truncation => 'UPDATE z_last SET n = n + 1; TRUNCATE z_last; INSERT INTO z_last VALUES (5)',
	rewrite    => 'ALTER TABLE z_other ALTER n TYPE bigint',
	swap       => 'ALTER TABLE z_last RENAME TO z; ALTER TABLE z_other RENAME TO z_last;'
	  . 'ALTER TABLE z RENAME TO z_other',
	label   => q{ALTER TYPE colour RENAME VALUE 'blue' TO 'green'},
	removal => 'INSERT INTO z_other VALUES (6); DROP TABLE z_other');

for my $name (qw(truncation rewrite swap label removal))
{
	load_with($name => sub { sql($source, "SET lock_timeout = '10s'; $OVERTAKING{$name}") });
}

load_with(
	lost_source => sub {
		$source->stop('immediate');
		$source->start;
		sql($source, 'INSERT INTO z_last VALUES (7)');
	});

load_with(
	cancels_and_crash => sub {
		my $locked = q{SELECT count(*) FROM pg_locks WHERE relation = 'z_last'::regclass};

		is(sql($source, $locked), 0, 'a table is not locked before its turn');
		for (1 .. 3)
		{
			my $attempt = sql($target, <<'SQL');
SELECT virtualtransaction FROM pg_locks WHERE CASE WHEN NOT granted THEN pg_cancel_backend(pid) END
SQL
			wait_until($target, "$AT_GATE AND virtualtransaction <> '$attempt'", 1);
		}
		is(sql($source, $locked), 1, 'until the fourth attempt');
		crash_target();
	});

sql($source, <<'SQL');
CREATE SCHEMA many;
CREATE EXTENSION citext SCHEMA many;
SELECT format('CREATE TABLE many.t%s (id serial PRIMARY KEY, c colour, t many.citext)', g),
       format('INSERT INTO many.t%s DEFAULT VALUES', g)
FROM generate_series(1, 40) g \gexec
CREATE VIEW many.v AS SELECT id FROM many.t1;
CREATE TABLE many.prepared AS SELECT 1 AS n;
SQL
load_with(
	in_parts => sub {
		my ($db) = @_;

		is(sql($target, 'SELECT count(*) FROM many.t1', $db), 1, 'a load of many tables commits in parts');
		sql($source, 'UPDATE many.prepared SET n = 2; DROP TABLE many.t2');
		crash_target();
	},
	'CREATE SCHEMA many; CREATE TABLE many.prepared (n int)');

done_testing();
