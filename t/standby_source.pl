# From 16 on, a standby can be the source, as the manual says.
use strict;
use warnings;

use DdlGate;
use DdlGate::Standby qw(follow_recipe new_standby);
use Test::More;
use Time::HiRes qw(sleep);

my $RECIPE = 'A standby as the source';

my $primary = new_server('primary');
plan skip_all => 'a standby can decode since PostgreSQL 16' if $primary->pg_version < 16;
my $target = new_server('target');

sub replay
{
	my ($from, $standby) = @_;
	my $end = sql($from, 'SELECT pg_current_wal_lsn()');

	return wait_until($standby, "SELECT pg_last_wal_replay_lsn() >= '$end'");
}

# A slot on a standby can begin only at a record that the primary writes now and then.
sub nudge_until
{
	my ($query) = @_;

	for (1 .. $PostgreSQL::Test::Utils::timeout_default * 10)
	{
		return if sql($target, $query) eq 't';
		sql($primary, 'SELECT pg_log_standby_snapshot()');
		sleep 0.1;
	}
	return BAIL_OUT("timed out waiting for: $query");
}

conninfo($primary);
sql($primary, <<'SQL');
CREATE TABLE t (id serial PRIMARY KEY, note text);
CREATE UNLOGGED TABLE scratch (id serial);
INSERT INTO t (note) SELECT 'loaded' FROM generate_series(1, 100);
SQL
my $standby = new_standby($primary);
follow_recipe($RECIPE, primary => $primary, standby => $standby);
replay($primary, $standby);
follow_recipe($RECIPE, target => $target, conninfo => $standby->connstr('app') . ' user=ddlgate_login');
nudge_until(q{SELECT state = 'running' FROM ddlgate.status});

sql($primary, q{ALTER TABLE t ADD r float8 DEFAULT random(); INSERT INTO t (note) VALUES ('streamed')});
replay($primary, $standby);
same_ok($primary, $target, 'a load and the stream');

sql($target, q{DELETE FROM t; SELECT ddlgate.reload_table('rep', 'public.t')});
nudge_until('SELECT count(*) = 101 FROM t');
same_ok($primary, $target, 'a reload');

for my $mode (qw(fast immediate))
{
	sql($primary, q{INSERT INTO t (note) SELECT 'before' FROM generate_series(1, 1000)});
	replay($primary, $standby);
	sync($target);
	$standby->stop($mode);
	sql($primary, "CREATE TABLE after_$mode AS SELECT random()");
	$standby->start;
	replay($primary, $standby);
	same_ok($primary, $target, "a restart after a stop in $mode mode");
}

# After a crash it takes connections long before it is back where it was.
sql($standby, 'CHECKPOINT');
sql($primary, q{INSERT INTO t (note) VALUES ('one'); INSERT INTO t (note) VALUES ('two')});
replay($primary, $standby);
sync($target);
$standby->stop('immediate');
$standby->append_conf('postgresql.conf', 'recovery_min_apply_delay = 1h');
$standby->start;
eventually_is($target, q{SELECT state, last_error ~ 'has yet to replay' FROM ddlgate.status},
	'retrying|t', 'a standby that is behind the replicat is waited for');
sql($standby, 'ALTER SYSTEM SET recovery_min_apply_delay = 0; SELECT pg_reload_conf()');
replay($primary, $standby);
same_ok($primary, $target, 'until it has caught up');

$primary->stop;
$standby->promote;
sql($standby, q{ALTER TABLE t ADD z int; INSERT INTO t (note) VALUES ('promoted')});
same_ok($standby, $target, 'the stream goes on over its promotion');
$standby->restart;
sql($standby, q{INSERT INTO t (note) VALUES ('restarted')});
same_ok($standby, $target, 'and the new timeline is not taken for a fork');

done_testing;
