# What status, stats, history and pg_stat_activity show, and when history expires.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub status
{
	my ($node, $columns) = @_;

	return sql($node, "SELECT $columns FROM ddlgate.status");
}

replicate(
	$source, $target,
	extract  => "DDL; DDLOPTIONS REPORT; TABLE *.*;",
	replicat => "DDLERROR duplicate_table DISCARD; DDLOPTIONS REPORT; MAP *.*, TARGET *.*;");
sql($source, 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
sync($target);

subtest 'in step' => sub {
	is(status($target, 'name, kind, state, last_error'), 'rep|replicat|running|', 'the target');
	wait_until($_, "SELECT lag_bytes = 0 AND lag = '0' FROM ddlgate.status") for $source, $target;
	is( status($source, 'name, kind, pid, slot_name'),
		sql($source, "SELECT 'ext', 'extract', active_pid, slot_name FROM pg_replication_slots"),
		'the source');
	is( sql($target, <<~'SQL'), 'ddlgate replicat|ddlgate replicat rep', 'pg_stat_activity');
		SELECT backend_type, application_name FROM pg_stat_activity JOIN ddlgate.status USING (pid)
		SQL
	is(sql($target, 'SELECT operations, mapped, inserts FROM ddlgate.stats'), '1|1|1', 'stats');
};

subtest 'behind a lock' => sub {
	my $holder = IPC::Run::start(
		[ 'psql', '-Xq', $target->connstr('app'), '-c', 'LOCK t; SELECT pg_sleep(3600)' ],
		'2>', \my $ignored);
	my $sleeper = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
	wait_until($target, "SELECT count(*) $sleeper", 1);
	my $pid = sql($target, "SELECT pid $sleeper");

	my $before = sql($source, 'SELECT now()');
	my $after  = sql($source, 'INSERT INTO t VALUES (2); SELECT now()');
	my $true_lag =
	  "lag_bytes > 0, lag BETWEEN now() - '$after' AND clock_timestamp() - '$before'";
	wait_until($target, 'SELECT blocked_by FROM ddlgate.status', "{$pid}");
	like(status($target, 'last_error'), qr/lock held by process $pid$/, 'the holder is named');
	is(status($target, $true_lag), 't|t', 'the lag is the age of the waiting transaction');

	sql($target, "SELECT ddlgate.stop_replicat('rep')");
	is(status($target, 'state, pid'), 'stopped|', 'the replicat can be stopped');
	wait_until($source, 'SELECT pid IS NULL FROM ddlgate.status');
	is(status($source, $true_lag), 't|t', 'the source knows the lag of a slot that no one reads');

	sql($target, "SELECT pg_cancel_backend($pid), ddlgate.start_replicat('rep')");
	$holder->finish;
	same_ok($source, $target, 'it goes on');
};

subtest 'a row for each slot' => sub {
	my $conninfo = quote_literal(conninfo($source));

	sql($target, "SELECT ddlgate.add_replicat('second', $conninfo, 'ext', start => false)");
	is(sql($source, 'SELECT name, count(DISTINCT slot_name) FROM ddlgate.status GROUP BY 1'),
		'ext|2', 'on the source');
	sql($target, "SELECT ddlgate.drop_replicat('second')");
};

subtest 'pg_monitor' => sub {
	for my $node ($source, $target)
	{
		is( sql($node, <<~'SQL'), "running\n1", 'reads status and stats on the ' . $node->name);
			SET ROLE pg_monitor;
			SELECT state FROM ddlgate.status;
			SELECT operations FROM ddlgate.stats
			SQL
	}
};

subtest 'expiry' => sub {
	my $left = 'SELECT array(SELECT outcome FROM ddlgate.history), count(*) FROM ddlgate.report';

	sql($target, 'CREATE TABLE twice ()');
	sql($source, 'CREATE TABLE twice ()');
	sync($target);
	like(sql($source, $left), qr/^\{captured,captured\}\|[1-9]/, 'there is something to expire');

	# A publication of all tables would forbid an ordinary DELETE.
	sql($source, 'SET ddlgate.capture = off; CREATE PUBLICATION everything FOR ALL TABLES');
	$_->append_conf('postgresql.conf', 'ddlgate.history_retention = 1s') for $source, $target;
	$target->reload;
	eventually_is($target, $left, '{discarded}|0', 'on the target, discarded statements stay');
	$source->restart;
	eventually_is($source, $left, '{}|0', 'on a source, which has no worker');
};

done_testing;
