# reload_table runs beside the stream, and beside DDL and this end's own writes.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
my $AT_GATE = q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted};

sub reload
{
	my ($table) = @_;

	return sql($target, "SELECT ddlgate.reload_table('rep', '$table')");
}

sub reload_after
{
	my ($backlog, $table, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sync($target);
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	sql($source, $backlog);
	reload($table);
	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	return same_ok($source, $target, $name);
}

sub stream_goes_on
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return eventually_is($target, 'TABLE beat', sql($source, 'UPDATE beat SET n = n + 1 RETURNING n'), $name);
}

replicate($source, $target);
sql($source, <<'SQL');
CREATE TABLE beat AS SELECT 0 AS n;
CREATE TYPE colour AS ENUM ('red', 'blue');
CREATE TABLE t (id int PRIMARY KEY, v text, c colour);
INSERT INTO t VALUES (1, NULL, 'red'), (2, NULL, 'blue');
CREATE TABLE p (id int, v int) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO p VALUES (1, 0), (2, 0);
CREATE MATERIALIZED VIEW seen AS SELECT id FROM t;
SQL

reload_after(<<'SQL', 't', 'a swap of names loses nothing');
INSERT INTO t VALUES (3);
CREATE TABLE fresh (LIKE t INCLUDING ALL);
INSERT INTO fresh TABLE t;
ALTER TABLE t RENAME TO old;
ALTER TABLE fresh RENAME TO t;
UPDATE old SET v = 'old';
SQL
reload_after('UPDATE p SET v = 1; ALTER TABLE p DETACH PARTITION p2; UPDATE p2 SET v = 2', 'p', 'nor does a detach');
reload_after(<<'SQL', 'u', 'statements do not fail on the rows that were not changed');
UPDATE t SET v = id;
ALTER TABLE t RENAME TO u;
ALTER TABLE u ALTER v SET NOT NULL;
INSERT INTO u VALUES (4, '4');
CREATE TABLE referring AS SELECT 4 AS id;
ALTER TABLE referring ADD FOREIGN KEY (id) REFERENCES u;
SQL
reload_after('DELETE FROM p1; INSERT INTO p1 VALUES (1, 1), (1, 1)', 'p', 'a table gets duplicates');
reload_after('DELETE FROM p1; CREATE UNIQUE INDEX CONCURRENTLY ON p1 (v)', 'p', 'which do not fail a concurrent build');
reload_after('INSERT INTO old VALUES (9); REFRESH MATERIALIZED VIEW seen', 'old', 'a view is refreshed again');

# The statement fails on a table that has drifted, and that no longer has the name.
sql($target, 'UPDATE old SET id = -9 WHERE id = 9');
reload_after(<<'SQL', 'old', 'a table that had to be emptied is reloaded too');
ALTER TABLE old ADD CHECK (id > 0);
ALTER TABLE old RENAME TO older;
CREATE TABLE old AS SELECT 1 AS n;
SQL

sql($source, q{BEGIN; INSERT INTO old VALUES (2); PREPARE TRANSACTION 'forgotten'});
reload('u');
eventually_is($target, q{SELECT last_error ~ 'prepared transaction .forgotten' FROM ddlgate.status},
	't', 'status names what a snapshot waits for');
stream_goes_on('and the stream goes on meanwhile');
sql($source, q{COMMIT PREPARED 'forgotten'});
same_ok($source, $target, 'until it is there');

sql($target, <<'SQL');
CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END';
CREATE TRIGGER gate BEFORE INSERT ON u FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION wait_at_gate();
ALTER TABLE u ENABLE ALWAYS TRIGGER gate;
SQL

# Runs a function while a reload of u waits at the gate.
sub while_reloading
{
	my ($meanwhile, $name) = @_;
	my $rows = 'TABLE u ORDER BY id';
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sql($target, q{BEGIN; SELECT pg_advisory_xact_lock(1); PREPARE TRANSACTION 'gate'});
	reload('u');
	wait_until($target, $AT_GATE, 1);
	$meanwhile->();
	sql($target, q{COMMIT PREPARED 'gate'});
	sync($target);
	return is(sql($target, $rows), sql($source, $rows), $name);
}

my $offset = -s $target->logfile;
while_reloading(
	sub {
		sql($source, <<~'SQL');
			INSERT INTO u SELECT g, repeat(md5(g::text), 10) FROM generate_series(10, 10000) g;
			UPDATE u SET id = -id WHERE id % 10 = 2;
			DELETE FROM u WHERE id > 20;
			CREATE TABLE unrelated (n int);
			ALTER TABLE unrelated ADD m int;
			SQL
		stream_goes_on('the stream goes on while a table is copied');
		is(sql($target, 'SELECT count(*) FROM u'), 4, 'whose readers see its old rows');
	},
	'changes since the snapshot are applied to the copy');
ok(!$target->log_contains(qr/copy again/, $offset), 'which DDL on another table does not spoil');

while_reloading(
	sub {
		sql($source, <<~'SQL');
			ALTER TYPE colour RENAME VALUE 'red' TO 'other';
			ALTER TYPE colour RENAME VALUE 'blue' TO 'red';
			ALTER TYPE colour RENAME VALUE 'other' TO 'blue';
			SQL
		stream_goes_on('a rename of labels is applied at once');
	},
	'and the table is copied under the new ones');
while_reloading(sub { sql($source, q{ALTER TABLE u ADD w int; UPDATE u SET w = id}) }, 'so is one that is altered');

# The third try holds the stream, so migrations cannot keep a reload from ending.
while_reloading(
	sub {
		for my $try (1 .. 2)
		{
			my $job = sql($target, 'SELECT pid FROM pg_locks WHERE NOT granted');

			sql($source, "ALTER TABLE u RENAME w TO w$try; ALTER TABLE u RENAME w$try TO w");
			wait_until($target, "$AT_GATE AND pid <> $job", 1);
		}
		eventually_is($target, q{SELECT last_error ~ 'kept interrupting' FROM ddlgate.status},
			't', 'status says when the stream waits for a reload');
	},
	'which then ends');

sql($target, 'SET ddlgate.capture = off; DROP FUNCTION wait_at_gate CASCADE');
replicate($target, $source, extract_name => 'back', replicat_name => 'home', extract => 'TABLE public.*;');
sql($source, q{SELECT ddlgate.stop_replicat('home')});
sql($target, q{INSERT INTO u VALUES (50, 'mine'); DELETE FROM u WHERE id = 3});
reload('u');
eventually_is($target, q{SELECT last_error ~ 'own writes' FROM ddlgate.status WHERE name = 'rep'},
	't', 'on a two-way link it waits for the writes that are on their way');
sql($target, q{SET lock_timeout = '10 s'; INSERT INTO u VALUES (51, 'mine too')});
stream_goes_on('while writers and the stream go on');
sql($source, q{SELECT ddlgate.start_replicat('home')});
sync($target);
is(sql($_, q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM u WHERE id IN (3, 50, 51)}), '50 51', 'and erases none')
  for $source, $target;

my $CROSSED = q{SELECT last_error ~ 'same table from here' FROM ddlgate.status WHERE last_error IS NOT NULL};
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
sql($source, q{SELECT ddlgate.stop_replicat('home'); INSERT INTO u VALUES (60, 'source')});
sql($target, q{INSERT INTO u VALUES (60, 'target')});
reload('u');
sql($source, q{SELECT ddlgate.reload_table('home', 'u'); SELECT ddlgate.start_replicat('home')});
sql($target, q{SELECT ddlgate.start_replicat('rep')});
eventually_is($_, $CROSSED, 't', $_->name . ' does not reload a table that the other end is reloading') for $source, $target;
sql($target, 'DELETE FROM ddlgate.reload_request');
sync($source, 'home');
sync($target);
like(sql($_, 'SELECT u FROM u WHERE id = 60'), qr/target/, $_->name . ' has the rows of the end that withdrew')
  for $source, $target;

done_testing();
