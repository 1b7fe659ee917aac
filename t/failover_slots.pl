# From 17 on, a source fails over with the server's own slot synchronization, as the manual says.
#
# FAILOVERS=20 asks for a longer run, and FAILOVER_SEED for other dice.
use strict;
use warnings;

use DdlGate;
use DdlGate::Failover qw(failover_count workload_conf);
use DdlGate::Standby  qw(await_no_problem either_conninfo follow_recipe new_standby problems);
use Test::More;

my $RECIPE = 'Source on 17 and later';

my $source = new_server('source', conf => workload_conf());
plan skip_all => 'failover slots came with PostgreSQL 17' if $source->pg_version < 17;
my $target = new_server('target', conf => workload_conf());

# The server can keep a copy only after the original has passed the place where the copy was made.
sub await_copy
{
	my ($primary, $standby) = @_;
	my $copied = 'SELECT count(*) FROM pg_replication_slots WHERE synced AND NOT temporary';

	for (1 .. $PostgreSQL::Test::Utils::timeout_default * 5)
	{
		return if sql($standby, $copied);
		sql($primary, 'SELECT pg_current_xact_id(), pg_log_standby_snapshot()');
		sync($target);
		$standby->reload;    # The worker would otherwise nap for up to 30 seconds.
	}
	die "the slot was not synchronized\n";
}

sub configure
{
	my ($node, $setting, $value) = @_;

	sql($node, "ALTER SYSTEM SET $setting = '$value'; SELECT pg_reload_conf()");
	return wait_until($node, "SHOW $setting", $value);
}

replicate($source, $target);
follow_recipe($RECIPE, target => $target, conninfo => either_conninfo($source));
my $slot = sql($source, 'SELECT slot_name FROM pg_replication_slots WHERE failover');
like($slot, qr/\Addlgate_ext_rep_/, 'a new slot is a failover slot');

my $standby = new_standby($source, conf => 'wal_receiver_status_interval = 1');
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
$source->safe_psql('app', "ALTER_REPLICATION_SLOT $slot (FAILOVER false)", replication => 'database');
like(problems($source), qr/\Afailover of slot $slot: It is not a failover slot/, 'an older one is reported');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
sync($target);
like(
	problems($source),
	qr/\Afailover of slot $slot: It is not synchronized.*\nstandbys .* in synchronized_standby_slots[.]\z/,
	'... until its replicat connects; the rest of the recipe is still to do');
like(problems($standby), qr/\Afailover of the slot of ext: .* hot_standby_feedback[.]\z/, 'the standby says why');
configure($standby, hot_standby_feedback => 'on');
like(problems($standby), qr/Turn on sync_replication_slots/, '... step by step');

my $link = DdlGate::Failover->new(source => $source, target => $target);

sub protect
{
	follow_recipe($RECIPE, standby => $standby, source => $source);
	await_copy($source, $standby);
	await_no_problem($standby, $source);
	return;
}

protect();
$standby->stop;
like(problems($source), qr/\Asynchronized_standby_slots: Replicats get nothing/, 'a standby that is down is reported');
sql($source, 'CREATE TABLE held ()');
like(sql_error($target, q{CALL ddlgate.wait_for_sync('rep', '300 ms')}), qr/timeout/, '... and holds up the stream');
sql($target, 'SELECT ddlgate.add_replicat($$other$$, ' . quote_literal(conninfo($source)) . <<~'SQL');
	, 'ext', 'MAP nothing.*, TARGET nothing.*;', initial_load => 'data')
	SQL
eventually_is($target, q{SELECT state FROM ddlgate.status WHERE name = 'other'}, 'running', '... but no load');
sql($target, q{SELECT ddlgate.drop_replicat('other')});
$source->stop;
$standby->start;
eventually_is($target, 'SELECT state FROM ddlgate.status', 'retrying', 'a shutdown meanwhile is a passing fault');
$source->start;

sql($target, 'SELECT ddlgate.alter_replicat($$rep$$, ' . quote_literal(either_conninfo($source) . ' target_session_attrs=any') . ')');
$source->stop;
eventually_is($target, q{SELECT state, last_error ~ 'is a standby' FROM ddlgate.status}, 'retrying|t', 'so is a synchronized copy');
$source->start;
follow_recipe($RECIPE, target => $target, conninfo => either_conninfo($source));
$standby->restart;    # It would try its primary again only after some seconds.
await_no_problem($source);

for my $round (1 .. failover_count(2))
{
	$link->work;
	$link->fail_over(source => $standby, behind => $round % 2);
	is($link->outcome, 'equal', "failover $round") or die "the link is broken\n";
	$source  = $link->source;
	$standby = new_standby($source);
	protect();
}

configure($source, synchronized_standby_slots => q{});
$link->work;
$link->fail_over(source => $standby, behind => $link->seed % 2);
my $outcome = $link->outcome;
like($outcome, qr/\A(?:equal\z|abended: the source lacks)/, 'without the protection, a failover ends equal or abends');
$link->report("unprotected: $outcome");

done_testing;
