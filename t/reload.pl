# reload_table copies one table afresh, losing no change and applying none twice.
use strict;
use warnings;

use DdlGate;
use IPC::Run ();
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub reload
{
	my ($table) = @_;

	return sql_error($target, "SELECT ddlgate.reload_table('rep', '$table')");
}

sub rows_ok
{
	my ($query, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sync($target);
	return is(sql($target, $query), sql($source, $query), $name);
}

sql($source, <<'SQL');
CREATE TABLE parent (id int PRIMARY KEY, n int);
CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE);
INSERT INTO parent SELECT g, 0 FROM generate_series(1, 100) g;
INSERT INTO child VALUES (1);
CREATE SCHEMA later;
CREATE TABLE later."Log" (id serial PRIMARY KEY, parent int REFERENCES parent);
CREATE INDEX ON later."Log" (parent);
CREATE TABLE later.split (n int PRIMARY KEY) PARTITION BY RANGE (n);
CREATE TABLE later.low PARTITION OF later.split FOR VALUES FROM (0) TO (10);
CREATE TABLE later.high PARTITION OF later.split DEFAULT;
INSERT INTO later.split VALUES (1), (11);
SQL
replicate($source, $target, initial_load => 'all', extract => "DDL INCLUDE MAPPED\nTABLE public.*;");
sync($target);

like(reload('public.nothing'), qr/does not exist on the source/, 'an unknown table is refused');
like(reload('later.split'),    qr/captures no rows of table/,    'and one that is not captured');
like(reload('parent_pkey'), qr/is not a user's table/, 'and another kind of relation');
like(reload('a.b.c.d'),        qr/invalid table name/,           'and a bad name');

sql($target, 'DELETE FROM parent WHERE id = 50; INSERT INTO parent VALUES (500, 0)');
sql($source, 'UPDATE parent SET n = 1; INSERT INTO child VALUES (2)');
wait_for_abend($target);
reload('parent');
rows_ok('TABLE parent ORDER BY id; TABLE child', 'it mends the table that a replicat abended on');

# While the source is written to.
my $script = $source->basedir . '/writes.sql';
PostgreSQL::Test::Utils::append_to_file($script, <<'SQL');
\set id random(1, 100)
WITH bumped AS (UPDATE parent SET n = n + 1 WHERE id = :id RETURNING id)
INSERT INTO later."Log" (parent) TABLE bumped;
INSERT INTO child VALUES (:id);
SQL
my $writer = IPC::Run::start(
	[ qw(pgbench -n -c 2 -R 500 -T 170 -f), $script, $source->connstr('app') ],
	'>', \my $output, '2>&1');
wait_until($target, 'SELECT count(*) > 20 FROM child');
reload('public.child');
sync($target);
sql($source, q{SELECT ddlgate.add_table('ext', 'later.*')});
wait_for_abend($target);
sql($source, 'ALTER TABLE later."Log" ADD COLUMN note text');
reload('later."Log"');
sync($target);
$writer->kill_kill;
wait_until($source, q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'}, 0);
rows_ok('TABLE child ORDER BY id; TABLE later."Log" ORDER BY id', 'no row is lost or doubled');

reload('later.split');
same_ok($source, $target, 'missing tables are created, with their partitions and sequences');
is(sql($target, q{SELECT state, rows_copied FROM ddlgate.load_progress WHERE table_name = 'later.low'}),
	'done|1', 'load_progress shows it');

sql($source, <<'SQL');
CREATE TABLE hen (id int PRIMARY KEY, egg int);
CREATE TABLE egg (id int PRIMARY KEY, hen int REFERENCES hen);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg;
CREATE STATISTICS "Laid" (ndistinct) ON id, (hen % 2) FROM egg;
CREATE STATISTICS hatched ON id, egg FROM hen;
ALTER STATISTICS hatched SET STATISTICS 7;
COMMENT ON STATISTICS hatched IS 'it''s \ new;';
WITH laid AS (INSERT INTO egg VALUES (1, 1)) INSERT INTO hen VALUES (1, 1);
SQL
sync($target);
sql($target, q{DROP TABLE hen, egg; SELECT ddlgate.reload_table('rep', t) FROM unnest('{egg,hen}'::text[]) t});
same_ok($source, $target, 'tables that refer to each other are created together, with their statistics');

# The table is missing only because the statement that creates it has yet to be applied.
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
sql($source, <<'SQL');
CREATE TABLE fresh AS SELECT 1 AS n;
CREATE VIEW over_fresh AS TABLE fresh;
ALTER TABLE fresh ADD PRIMARY KEY (n);
INSERT INTO fresh VALUES (2);
SQL
reload('fresh');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
same_ok($source, $target, 'a table that the backlog creates');

# A crash, after changes to the table were dropped and before it was replaced.
sql($target, <<'SQL');
SELECT ddlgate.stop_replicat('rep');
BEGIN;
LOCK later.low IN SHARE MODE;
PREPARE TRANSACTION 'gate';
SQL
sql($source, 'INSERT INTO later.split VALUES (2), (12)');
reload('later.low');
is(sql($target, q{SELECT state FROM ddlgate.load_progress WHERE table_name = 'later.low'}),
	'waiting', 'a stopped replicat keeps the request');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
wait_until($target, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
$target->stop('immediate');
sql($source, 'INSERT INTO later.split VALUES (3), (13)');
$target->start;
sql($target, q{COMMIT PREPARED 'gate'});
same_ok($source, $target, 'a reload survives a crash');

sql($target, 'DROP TABLE later.split; CREATE TABLE later.split (n int PRIMARY KEY)');
sql($source, q{SELECT ddlgate.set_params('ext', 'TABLE later.split;')});
sql($target, q{SELECT ddlgate.set_params('rep', 'MAP later.split, TARGET later.split;')});
sql($target, 'INSERT INTO later.split VALUES (11)');
reload('later.low');
rows_ok('TABLE later.split ORDER BY n', 'tables that share a target are reloaded together');

done_testing();
