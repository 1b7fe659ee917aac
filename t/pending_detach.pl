# While a CONCURRENTLY command waits on the source, both ends treat its objects alike.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target, $last) = map { new_server($_) } qw(source target last);
replicate($source, $target);
replicate(
	$target, $last,
	extract => "DDL INCLUDE ALL\nDDLOPTIONS GETREPLICATES\nGETREPLICATES\nTABLE *.*;",
	replicat => "DDL INCLUDE ALL\nMAP *.*, TARGET *.*;");

my $pending = 'SELECT string_agg(inhrelid::regclass::text, $$ $$) FROM pg_inherits WHERE inhdetachpending';
my $waiting = q{FROM pg_stat_activity WHERE wait_event = 'virtualxid' AND backend_type = 'client backend'};

# Runs a script while a command waits for a transaction that has locked a table.
sub meanwhile
{
	my ($table, $command, $script) = @_;
	my $blocker = $source->background_psql('app');
	my $runner  = $source->background_psql('app', on_error_stop => 0);

	$blocker->query_safe("SET client_min_messages = warning; BEGIN; LOCK ONLY $table IN ROW EXCLUSIVE MODE");
	$runner->query_until(qr/begun/, "\\echo begun\n$command;\n");
	wait_until($source, "SELECT count(*) $waiting", 1);
	$blocker->query_safe("$script; COMMIT");
	$_->quit for $blocker, $runner;
	return;
}

sub all_same_ok
{
	my ($name) = @_;

	same_ok($source, $target, $name);
	same_ok($source, $last,   "$name, down a cascade");
	return;
}

sql($source, <<'SQL');
CREATE ROLE keeper;
GRANT CREATE ON SCHEMA public TO keeper;
SET ROLE keeper;
CREATE TABLE p (id int PRIMARY KEY, w text) PARTITION BY RANGE (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (10) PARTITION BY RANGE (id);
CREATE TABLE p00 PARTITION OF p0 DEFAULT;
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (10) TO (20);
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (20) TO (30);
CREATE TABLE p3 PARTITION OF p (CHECK (id >= 30 AND id < 40)) FOR VALUES FROM (30) TO (40);
CREATE TABLE p4 PARTITION OF p FOR VALUES FROM (40) TO (50);
INSERT INTO p VALUES (1, 'stays'), (11, 'goes');
SQL
meanwhile(
	'p',
	'SET ROLE keeper; ALTER TABLE p DETACH PARTITION p0 CONCURRENTLY',
	"SELECT pg_cancel_backend(pid) $waiting");
sql($source, q{TRUNCATE p; INSERT INTO p0 VALUES (2, 'late'); UPDATE p0 SET w = upper(w)});
all_same_ok('TRUNCATE passes over a partition whose detach is pending');
is(sql($_, $pending), 'p0', 'it is pending on ' . $_->name) for $source, $target, $last;

sql($source, 'ALTER TABLE p ADD at timestamptz DEFAULT now()');
all_same_ok('so does a new column whose value the source computed');
sql($target, q{SELECT ddlgate.reload_table('rep', 'p0')});
all_same_ok('its rows are taken although it lacks that column');
sql($source, 'ALTER TABLE p DROP at');

my ($loaded, $mapped) = map { new_server($_) } qw(loaded mapped);
for ([ $loaded, 'MAP *.*, TARGET *.*;' ], [ $mapped, 'MAP public.*, TARGET copy.*;' ])
{
	my ($node, $map) = @{$_};
	my $conninfo = quote_literal(conninfo($source));

	sql($node, qq{SELECT ddlgate.add_replicat('rep', $conninfo, 'ext', 'DDL INCLUDE ALL\n$map', initial_load => 'all')});
	sync($node);
}
is(sql($loaded, $pending), 'p0',      'a load leaves it pending');
is(sql($mapped, $pending), 'copy.p0', 'also under another name');

sql($source, <<'SQL');
ALTER TABLE p DETACH PARTITION p0 FINALIZE;
ALTER TABLE p DETACH PARTITION p3 CONCURRENTLY;
SQL
all_same_ok('FINALIZE ends it, and the bound is a constraint only where it is on the source');
same_ok($source, $loaded, 'also after a load');
sync($mapped);
is(sql($mapped, q{SELECT count(*) FROM pg_class WHERE relname IN ('p0', 'p3') AND NOT relispartition}),
	2, 'and through a mapping');
is(sql($_, q{SELECT count(*) FROM ddlgate.history WHERE statement ~ 'PARTITION p3'}),
	1, 'history has one row for a detach on ' . $_->name)
  for $source, $last;
$_->stop for $loaded, $mapped;

meanwhile(
	'p',
	'ALTER TABLE p DETACH PARTITION p1 CONCURRENTLY',
	'ALTER TABLE p RENAME TO q; ALTER TABLE p1 RENAME TO q1; CREATE TABLE p1 ()');
all_same_ok('parent and partition are renamed while the detach waits');

sync($target);
sql($target, 'SET ddlgate.capture = off; CREATE TABLE own PARTITION OF q DEFAULT');
sql($source, 'ALTER TABLE q DETACH PARTITION p2 CONCURRENTLY');
like(wait_for_abend($target), qr/"q" has a default partition/, 'a default partition stops it');
sql($target, <<'SQL');
SET ddlgate.capture = off;
DROP TABLE own;
CREATE UNLOGGED TABLE own (id int REFERENCES q);
SET session_replication_role = replica;
INSERT INTO own VALUES (21);
SQL
sql($target, q{SET ddlgate.capture = off; ALTER TABLE p2 SET UNLOGGED; INSERT INTO p2 VALUES (21)});
sql($target, q{SELECT ddlgate.start_replicat('rep')});
like(wait_for_abend($target), qr/violates foreign key/, 'so does a row that refers to the partition');
sql($target, <<'SQL');
SET ddlgate.capture = off;
DROP TABLE own;
DELETE FROM p2;
ALTER TABLE p2 SET LOGGED;
SELECT ddlgate.start_replicat('rep');
SQL
same_ok($source, $target, 'it goes through once the cause is mended');

sql($source, <<'SQL');
CREATE TABLE sorted (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE sorted0 PARTITION OF sorted FOR VALUES FROM (0) TO (10);
SQL
meanwhile('sorted', 'ALTER TABLE sorted DETACH PARTITION sorted0 CONCURRENTLY', "SELECT pg_cancel_backend(pid) $waiting");
sql($source, 'CLUSTER sorted0 USING sorted0_pkey');
sync($target);
is(sql($target, 'SELECT indexrelid::regclass FROM pg_index WHERE indisclustered'),
	'sorted0_pkey', 'CLUSTER of a pending partition marks its index');

# Both transactions have a snapshot from before the detach began. The second gets a new one.
for my $isolation ('REPEATABLE READ', 'READ COMMITTED')
{
	sql($source, <<~'SQL');
		CREATE TABLE stale (id int, a int, b int) PARTITION BY LIST (id);
		CREATE TABLE stale0 PARTITION OF stale FOR VALUES IN (0);
		INSERT INTO stale VALUES (0, 1, 2);
		SQL
	my ($reader, $detacher, $alterer) = map { $source->background_psql('app', on_error_stop => 0) } 1 .. 3;

	$reader->query_safe('BEGIN; LOCK stale0 IN SHARE MODE');
	$detacher->query_until(qr/begun/, "\\echo begun\nALTER TABLE stale DETACH PARTITION stale0 CONCURRENTLY;\n");
	wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
	$alterer->query_until(qr/begun/, <<~"SQL");
		\\echo begun
		BEGIN ISOLATION LEVEL $isolation;
		ALTER TABLE stale DROP a, ADD r float8 DEFAULT random();
		ALTER TABLE stale ADD CHECK (b > 0);
		COMMIT;
		SQL
	wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 2);
	$reader->query_safe('COMMIT');
	$_->quit for $reader, $detacher, $alterer;
	is(sql($source, q{SELECT count(*) FROM pg_attribute WHERE attrelid = 'stale0'::regclass AND attname = 'r'}),
		1, "$isolation: the first statement reaches the partition on the source");
	is(sql($source, q{SELECT count(*) FROM pg_constraint WHERE conrelid = 'stale0'::regclass AND conname ~ '_b_'}),
		$isolation eq 'READ COMMITTED' ? 0 : 1, "$isolation: the second statement reaches the partition, or not");
	all_same_ok("$isolation: a statement that waited for the first step reaches the partition");
	sql($source, 'DROP TABLE stale, stale0');
}

sql($source, <<'SQL');
CREATE TABLE known (id int NOT NULL, a int) PARTITION BY RANGE (id);
CREATE TABLE known0 PARTITION OF known FOR VALUES FROM (0) TO (10);
CREATE UNIQUE INDEX known_by ON known0 (id);
ALTER TABLE known0 REPLICA IDENTITY USING INDEX known_by;
INSERT INTO known VALUES (1, 1), (2, 2);
SQL
meanwhile('known', 'ALTER TABLE known DETACH PARTITION known0 CONCURRENTLY', "SELECT pg_cancel_backend(pid) $waiting");
for my $step ([ 'TABLE public.known0, KEYCOLS (a);', 'f|f' ], [ q{}, 'i|t' ])
{
	my ($rule, $identity) = @{$step};

	sql($source, 'SELECT ddlgate.set_params(\'ext\', ' . quote_literal("DDL INCLUDE ALL\n$rule\nTABLE *.*;") . ')');
	sql($source, 'UPDATE known0 SET id = id + 2');
	sync($target);
	is( sql($target, q{SELECT relreplident, indisreplident FROM pg_class, pg_index
		WHERE oid = indrelid AND relname = 'known0'}),
		$identity, "an extract changes a pending partition's replica identity to $identity");
}
sql($source, 'DROP INDEX known_by; DELETE FROM known0 WHERE a = 1; DROP TABLE sorted');
sql($source, 'ALTER TABLE known DETACH PARTITION known0 FINALIZE');
all_same_ok('and so does the loss of its index');

sql($source, 'CREATE SCHEMA one; CREATE TABLE one.t (a int, b int)');
meanwhile('one.t', 'CREATE INDEX CONCURRENTLY early ON one.t (a DESC)', 'ALTER INDEX one.early RENAME TO late');
same_ok($source, $target, 'an index is renamed while it is built');
my $swap = 'ALTER SCHEMA one RENAME TO %s; CREATE SCHEMA one; CREATE TABLE one.t (a int, b int)';
meanwhile('one.t', 'CREATE INDEX CONCURRENTLY ON one.t (b)', sprintf $swap, 'two');
same_ok($source, $target, 'its schema gives way to a namesake while it is built');

sql($source, 'CREATE INDEX i ON one.t (a)');
meanwhile('one.t', 'DROP INDEX CONCURRENTLY one.i', sprintf "$swap; CREATE INDEX i ON one.t (a)", 'three');
like(wait_for_abend($target), qr/schema "one" was renamed/, 'a drop that would hit a namesake abends');

done_testing();
