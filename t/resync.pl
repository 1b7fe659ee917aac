# resync gives a replicat that has lost its position a new one, and mends the target in place.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pgbench;
use DdlGate::Verify         qw(listed finds_ok);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
my $RESYNC = q{CALL ddlgate.resync('rep')};

sub lose_slot
{
	my ($script) = @_;

	sync($target);
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	wait_until($source, 'SELECT count(active_pid) FROM pg_replication_slots', 0);
	sql($source, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots; $script");
	return;
}

replicate($source, $target);
sql($source, <<'SQL');
CREATE TABLE t (id serial PRIMARY KEY, n int);
INSERT INTO t (n) SELECT 0 FROM generate_series(1, 1000);
CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
SQL

lose_slot(<<'SQL');
UPDATE t SET n = 1 WHERE id = 1;
DELETE FROM t WHERE id = 2;
CREATE TABLE new (id int PRIMARY KEY);
CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2);
INSERT INTO new VALUES (1);
INSERT INTO p VALUES (1), (2);
CREATE INDEX lost ON t (n);
SQL
sql($target, q{SELECT ddlgate.start_replicat('rep')});
like(wait_for_abend($target), qr/ddlgate\.resync/, 'the abend points to resync');
my $versions = 'SELECT sum(xmin::text::bigint) FROM t WHERE id > 2';
my $before   = sql($target, $versions);
like(sql_error($target, $RESYNC), qr/index lost of public.t could not be brought back/, 'it names a lost definition');
is(listed($target, 'NOT repaired'), "definition public.t index lost\n", 'which alone is left');
is(listed($target, 'repaired'), <<'LIST', 'it lists what it has mended');
changed public.t (id)=(1)
definition public.new table
definition public.p2 table
extra public.t (id)=(2)
missing public.p (id)=(1)
missing public.p (id)=(2)
LIST
is(sql($target, $versions), $before, 'equal rows stay as they were');
sql($target, 'CREATE INDEX lost ON t (n)');
sql($source, 'INSERT INTO new VALUES (2)');
same_ok($source, $target, 'the stream goes on');

# A repair that fails for a definition names it, and goes on once that agrees.
for my $case (
	[ 'ALTER TABLE a RENAME TO b', 'table of public.a', 'ALTER TABLE a RENAME TO b' ],
	[ q{ALTER TABLE a DROP n; INSERT INTO a VALUES (2, 'y')}, 'column n of public.a', 'ALTER TABLE a DROP n' ],
	[ q{ALTER TABLE a ALTER v TYPE text; UPDATE a SET v = 'longer'}, 'column v of public.a', 'ALTER TABLE a ALTER v TYPE text' ])
{
	my ($in_gap, $cause, $cure) = @{$case};

	sql($source, q{CREATE TABLE a (id serial PRIMARY KEY, v varchar(1), n int NOT NULL); INSERT INTO a VALUES (1, 'x', 1)});
	lose_slot($in_gap);
	like(sql_error($target, $RESYNC), qr/has abended.*these definitions differ: .*$cause/s, "$in_gap: the error names $cause");
	isnt(listed($target, q{key ~ '^(table|column)'}), q{}, 'and so does the list');
	sql($target, "$cure; SELECT ddlgate.start_replicat('rep')");
	finds_ok($target, q{}, 'the repair goes on');
	sql($source, 'DROP TABLE IF EXISTS a, b');
}

my $script = $source->basedir . '/script.sql';
append_to_file($script, "\\set id random(1, 1000)\nUPDATE t SET n = n + 1 WHERE id = :id;\nINSERT INTO t (n) VALUES (0);\n");
lose_slot(q{});
my $writer = DdlGate::Pgbench->start($source, "--file=$script", '--rate=500');
wait_until($source, 'SELECT count(*) > 1100 FROM t');
cmp_ok(sql($target, $RESYNC), '>', 100, 'under writes it finds the gap');
finds_ok($target, q{}, 'and closes it');

# The slot waits for a transaction, so the crash comes first.
lose_slot(q{});
my $holder = $source->background_psql('app');
$holder->query_safe('BEGIN; SELECT pg_current_xact_id()');
like(sql_error($target, "SET statement_timeout = '500 ms'; $RESYNC"), qr/statement timeout/, 'it can be cut short');
$target->stop('immediate');
$target->start;
$holder->quit;
ok(($writer->stop)[0], 'the writer met no error');
same_ok($source, $target, 'the replicat finishes it alone, across a crash');

# A restored source is back in time, with another key.
$source->backup('earlier');
sql($source, 'UPDATE t SET n = -1; SELECT pg_switch_wal(); INSERT INTO new VALUES (3)');
sync($target);
$source->stop;
my $restored = PostgreSQL::Test::Cluster->new('restored', port => 6010);
$restored->init_from_backup($source, 'earlier');
unlink $restored->data_dir . '/ddlgate.key';
$restored->start;
my $conninfo = quote_literal(conninfo($restored));
like(sql_error($target, "SELECT ddlgate.alter_replicat('rep', $conninfo)"), qr/ddlgate\.resync/, 'alter_replicat points to resync');
sql($target, "CALL ddlgate.resync('rep', $conninfo)");
sql($restored, 'ALTER TABLE new ADD v int; INSERT INTO new VALUES (4, 4)');
same_ok($restored, $target, 'it follows a source that has gone back in time');

done_testing();
