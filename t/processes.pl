# Adding, starting, stopping, altering and dropping replicats, and waiting for them.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source   = new_server('source');
my $target   = new_server('target');
my $conninfo = quote_literal(conninfo($source));
my $WORKERS  = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'ddlgate replicat'";
my $STATE    = "SELECT state FROM ddlgate.status WHERE name = 'rep'";
my $PID      = "SELECT pid FROM ddlgate.status WHERE name = 'rep'";

sub add_call
{
	my ($name, $more) = @_;

	$more //= q{initial_load => 'none'};
	return "SELECT ddlgate.add_replicat('$name', $conninfo, 'ext', $more);";
}

# Slots, processes, origins and positions.
sub traces
{
	return sql($source, 'SELECT count(*) FROM pg_replication_slots') . q{|} . sql($target, <<~'SQL');
		SELECT (SELECT count(*) FROM ddlgate.status), (SELECT count(*) FROM pg_replication_origin),
			(SELECT count(*) FROM pg_replication_origin_status)
		SQL
}

# Runs a statement in the background.
sub spawn
{
	my ($node, $statement) = @_;

	return IPC::Run::start([ 'psql', '-Xq', $node->connstr('app'), '-c', $statement ],
		'>&', \my $output);
}

subtest 'DDL that began before the extract' => sub {
	sql($source, q{CREATE TABLE early (id int PRIMARY KEY)});
	sql($source, q{BEGIN; LOCK early IN ROW EXCLUSIVE MODE; PREPARE TRANSACTION 'writer'});
	my $build = spawn($source, 'CREATE INDEX CONCURRENTLY ON early ((id + 1))');
	wait_until($source, "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'", 1);
	sql($source, q{BEGIN; CREATE TABLE keyless (n int); PREPARE TRANSACTION 'unseen'});
	sql($source, "SELECT ddlgate.add_extract('ext', 'DDL; TABLE *.*;'); COMMIT PREPARED 'unseen'");

	like(sql_error($target, q{SET statement_timeout = '500 ms';} . add_call('rep', 'start => false')),
		qr/waiting for DDL that process \d+ began.*statement timeout/s, 'holds add_replicat back');
	sql($source, q{COMMIT PREPARED 'writer'});
	ok($build->finish, 'and is not disturbed');

	sql($target, 'CREATE TABLE keyless (n int);' . add_call('rep'));
	sql($source, 'INSERT INTO keyless VALUES (1), (2); UPDATE keyless SET n = 3 WHERE n = 1');
	sync($target);
	is(sql($target, 'SELECT array_agg(n ORDER BY n) FROM keyless'),
		'{2,3}', 'a table that it made without a key gets a replica identity');
	sql($target, "SELECT ddlgate.drop_replicat('rep'); DROP TABLE keyless");
	sql($source, 'DROP TABLE early, keyless');
};

subtest 'a refused or rolled-back call leaves nothing' => sub {
	my %refused = (
		q{'MAP nonsense', 'none'}                     => qr/line 1/,
		q{'MAP nonsense', 'all'}                      => qr/line 1/,
		q{initial_load => 'some'}                     => qr/invalid initial_load "some"/,
		q{initial_load => 'none', run_as => 'nobody'} => qr/role "nobody" does not exist/);

	like(sql_error($target, add_call('rep', $_)), $refused{$_}, $_) for sort keys %refused;
	like(sql_error($target, "SELECT ddlgate.add_replicat('rep', $conninfo, 'other')"),
		qr/extract "other"/, 'an extract that the source lacks');
	like(sql_error($target, "SELECT ddlgate.add_replicat('rep', 'unread', 'ext', 'MAP nonsense')"),
		qr/line 1/, 'parameters are checked before the source is asked');
	like(sql_error($target, 'BEGIN;' . add_call('rep') . q{PREPARE TRANSACTION 'p'}),
		qr/cannot PREPARE/, 'a prepared transaction');
	sql($target, 'BEGIN;' . add_call('rep') . 'ROLLBACK');
	sql($target, 'BEGIN; SAVEPOINT s;' . add_call('rep') . 'ROLLBACK TO s; COMMIT');
	is(traces(), '0|0|0|0', 'on either side');
};

sql($target, add_call('rep'));
sql($source, 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
same_ok($source, $target, 'what is committed after add_replicat arrives');

subtest 'stopping and starting' => sub {
	my $pid = sql($target, $PID);

	sql($target, "BEGIN; SELECT ddlgate.stop_replicat('rep'); ROLLBACK");
	sql($target, "SELECT ddlgate.start_replicat('rep')");
	is(sql($target, $PID), $pid, 'a rolled-back stop and a needless start leave the worker be');

	is(sql($target, "SELECT ddlgate.stop_replicat('rep'); $WORKERS"), 0, 'a stop ends it');
	sql($source, 'INSERT INTO t VALUES (2)');
	sql($target, "BEGIN; SELECT ddlgate.start_replicat('rep'); ROLLBACK");
	like(sql_error($target, "CALL ddlgate.wait_for_sync('rep')"),
		qr/"rep" is stopped/, 'a rolled-back start leaves it stopped');
	$target->restart;
	is(sql($target, "$STATE; SELECT count(*) FROM t"), "stopped\n1", 'so does a restart');

	sql($target, "SELECT ddlgate.start_replicat('rep')");
	same_ok($source, $target, 'it goes on from where it stopped');
};

subtest 'workers come back' => sub {
	my $pid = sql($target, $PID);

	sql($target, <<~'SQL');
		SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type LIKE 'ddlgate %'
		SQL
	wait_until($target, "SELECT ($PID) <> $pid");
	eventually_is($target, $WORKERS, 1, 'after the launcher and the worker are terminated');

	$target->stop('immediate');
	sql($source, 'INSERT INTO t VALUES (3)');
	$target->start;
	eventually_is($target, 'SELECT count(*) FROM t', 3, 'after a crash, without being asked');
};

subtest 'wait_for_sync' => sub {
	like(sql_error($target, "BEGIN; CALL ddlgate.wait_for_sync('rep')"),
		qr/inside a transaction block/, 'refuses in a transaction block');

	sql($target, q{BEGIN; LOCK t; PREPARE TRANSACTION 'lock'});
	sql($source, 'INSERT INTO t VALUES (4)');
	sql($source, 'CREATE INDEX CONCURRENTLY ON t ((id + 1))');
	like(sql_error($target, "CALL ddlgate.wait_for_sync('rep', '50 ms')"),
		qr/timeout while waiting/, 'times out');

	my $waiter = spawn($target, "CALL ddlgate.wait_for_sync('rep')");
	wait_until($target, <<~'SQL');
		SELECT backend_xmin IS NULL FROM pg_stat_activity
		WHERE query LIKE 'CALL%' AND wait_event_type = 'Extension'
		SQL
	sql($target, q{ROLLBACK PREPARED 'lock'});
	ok($waiter->finish, 'lets a concurrent index build through');
};

subtest 'skips' => sub {
	like(sql_error($target, "SELECT ddlgate.skip_ddl('rep')"),
		qr/has not abended/, 'need an abend');

	sql($target, 'CREATE TABLE a (); CREATE TABLE b ()');
	sql($source, 'BEGIN; CREATE TABLE a (); CREATE TABLE b (); CREATE TABLE c (); COMMIT');
	like(sql_error($target, "CALL ddlgate.wait_for_sync('rep')"),
		qr/abended.*"a" already exists/s, 'wait_for_sync gives the cause');
	$target->restart;
	is(sql($target, $STATE), 'abended', 'an abend outlasts a restart');
	like(
		sql_error($target, "SELECT ddlgate.skip_ddl('rep'); CALL ddlgate.wait_for_sync('rep')"),
		qr/"b" already exists/,
		'after skip_ddl, the next cause and not the last');
	sql($target, "SELECT ddlgate.skip_ddl('rep')");
	same_ok($source, $target, 'they add up within a transaction');

	sql($target, 'INSERT INTO t VALUES (5)');
	sql($source, 'INSERT INTO t VALUES (5)');
	wait_for_abend($target);
	like(sql_error($target, "SELECT ddlgate.skip_ddl('rep')"),
		qr/did not abend on a DDL statement/, 'skip_ddl skips no row');
	sql($target, "SELECT ddlgate.skip_transaction('rep')");
	same_ok($source, $target, 'skip_transaction does');
	is(sql($target, "SELECT count(*) FROM ddlgate.history WHERE outcome = 'skipped'"),
		3, 'each is recorded');
};

subtest 'alter_replicat' => sub {
	sql($source, 'CREATE DATABASE elsewhere');
	sql($source, "CREATE EXTENSION ddlgate; SELECT ddlgate.add_extract('ext', 'DDL')", 'elsewhere');
	my $elsewhere = quote_literal(conninfo($source, 'elsewhere'));
	like(sql_error($target, "SELECT ddlgate.alter_replicat('rep', $elsewhere)"),
		qr/has no replication slot/, 'refuses a source without the slot');

	sql($target, "SELECT ddlgate.alter_replicat('rep', $conninfo || ' password=hush')");
	unlike(sql($target, 'TABLE ddlgate.replicat; TABLE ddlgate.status'),
		qr/hush/, 'stores no password in clear');

	sql($target, "CREATE ROLE weak; SELECT ddlgate.alter_replicat('rep', run_as => 'weak')");
	sql($source, 'INSERT INTO t VALUES (6)');
	like(wait_for_abend($target), qr/permission denied/, 'run_as holds at once');
	sql($target, <<~'SQL');
		SELECT ddlgate.alter_replicat('rep', run_as => ''), ddlgate.start_replicat('rep');
		DROP ROLE weak
		SQL
	same_ok($source, $target, 'and can be taken away, keeping the position');
};

subtest 'dropping' => sub {
	sql($source, "SELECT ddlgate.add_extract('ext_a', 'DDL')");
	sql($target, add_call('a_b', 'start => false'));
	sql($source, "SELECT ddlgate.drop_extract('ext_a')");
	sql($source, "SELECT ddlgate.drop_extract('ext')", 'elsewhere');
	is( join('|', map { sql($source, q{SELECT string_agg(DISTINCT name, ' ') FROM ddlgate.status}, $_) } qw(app elsewhere)),
		'ext|', 'slots with a like name, or of another database, hold no extract back');

	like(sql_error($target, "BEGIN; SELECT ddlgate.drop_replicat('rep')"),
		qr/inside a transaction block/, 'drop_replicat refuses in a transaction block');
	like(sql_error($target, q{DO $$ BEGIN PERFORM ddlgate.drop_replicat('rep'); RAISE 'late'; END $$}),
		qr/late/, 'a block fails after it');
	sql($source, 'INSERT INTO t VALUES (0)');
	same_ok($source, $target, 'and the replicat still has its slot');

	sql($target, "SELECT ddlgate.drop_replicat('rep')");
	like(sql_error($source, "SELECT ddlgate.drop_extract('ext')"),
		qr/is read by replication slot "ddlgate_ext_a_b_/, 'a replicat yet to load holds it back');
	sql($target, "SELECT ddlgate.drop_replicat('a_b')");
	is(traces() . q{|} . sql($target, $WORKERS), '0|0|0|0|0', 'drop_replicat leaves nothing');
};

subtest 'a source that is gone' => sub {
	sql($target, add_call('rep'));
	$source->stop;
	like(sql_error($target, "SELECT ddlgate.drop_replicat('rep')"), qr/force => true/, 'refuses');
	wait_until($target, "SELECT state, pid IS NOT NULL FROM ddlgate.status", 'retrying|t');
	like(sql_error($target, "SELECT ddlgate.drop_replicat('rep', force => true)"),
		qr/^\S+ WARNING: +replication slot "ddlgate_ext_rep_\w+" is left/, 'force names the slot');
	is(sql($target, 'SELECT count(*) FROM ddlgate.status'), 0, 'and drops the replicat');
};

subtest 'two databases of one server' => sub {
	my $own = quote_literal(conninfo($target));
	my $add = "SELECT ddlgate.add_replicat('rep', $own, 'ext', initial_load => 'none')";

	sql($target, 'CREATE DATABASE twin TEMPLATE app', 'postgres');
	sql($target, "SELECT ddlgate.add_extract('ext', 'DDL; TABLE *.*;')");
	like(sql_error($target, $add), qr/target database itself/, 'but not one into itself');
	like(sql_error($target, "BEGIN; CREATE TEMP TABLE x (); $add", 'twin'),
		qr/has already written/, 'a transaction that would wait for itself is refused');
	sql($target, $add, 'twin');
	sql($target, 'INSERT INTO t VALUES (7); ALTER TABLE t ADD note text');
	same_ok($target, $target, 'a copy follows its template', target_db => 'twin');
};

subtest 'a physical clone' => sub {
	sql($target, "SELECT ddlgate.drop_replicat('rep')", 'twin');
	$target->backup('clone');
	my $clone = PostgreSQL::Test::Cluster->new('clone', port => $target->port + 1);
	$clone->init_from_backup($target, 'clone');
	$clone->start;

	my $original = quote_literal(conninfo($target));
	sql($clone,  "SELECT ddlgate.add_replicat('rep', $original, 'ext', initial_load => 'none')");
	sql($target, 'INSERT INTO t VALUES (8); CREATE ROLE after_cloning');
	same_ok($target, $clone, 'follows its original');
};

done_testing;
