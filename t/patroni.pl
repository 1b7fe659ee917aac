# Before 17, a source fails over with Patroni's permanent slots, as the manual says.
#
# FAILOVERS=5 asks for a longer run, and FAILOVER_SEED for other dice.
use strict;
use warnings;

use DdlGate;
use DdlGate::Failover qw(failover_count workload_conf);
use DdlGate::Patroni;
use DdlGate::Standby qw(await_no_problem follow_recipe problems recipe);
use Test::More;

my $RECIPE = 'Source on 15 and 16 with Patroni';
my $SLOTS  = 'SELECT count(*) FROM pg_replication_slots WHERE';

plan skip_all => 'needs Patroni and etcd, which scripts/test installs' if !DdlGate::Patroni::is_installed();
my $leader = new_server('db1', conf => workload_conf(), port => PostgreSQL::Test::Cluster::get_free_port());
plan skip_all => 'from 17 on the server synchronizes slots itself' if $leader->pg_version >= 17;
my $target = new_server('target', conf => workload_conf());
my $login  = conninfo($leader);

sql($leader, q{SELECT ddlgate.add_extract('ext', 'DDL INCLUDE ALL; TABLE *.*; SEQUENCE *.*;')});
my $patroni = DdlGate::Patroni->new($leader);
my $standby = PostgreSQL::Test::Cluster->new('db2');

$patroni->edit_config($_ =~ s/database: shop/database: app/r) for recipe($RECIPE, 'yaml');
wait_until($leader, "$SLOTS slot_name = 'shop_rep' AND NOT active", 1);

# The load's temporary slot waits for this transaction, while Patroni sees to a new member's slot.
# It also reloads the configuration then, which on 15 spoils that attempt's snapshot.
sql($leader, <<~'SQL');
	CREATE TABLE loaded AS SELECT 1 AS n;
	BEGIN; INSERT INTO loaded VALUES (2); PREPARE TRANSACTION 'open';
	SQL
follow_recipe($RECIPE, target => $target, conninfo => sprintf '%s host=%2$s,%2$s port=%3$d,%4$d',
	$login, $leader->host, $leader->port, $standby->port);
wait_until($leader, "$SLOTS temporary", 1);
sql($leader, q{SELECT pg_create_physical_replication_slot('stray')});
$patroni->add_standby($standby);
wait_until($leader, "$SLOTS slot_name = 'stray'", 0);
is(sql($leader, "$SLOTS temporary"), 1, q{Patroni drops a slot that it does not know, but not the load's});
$patroni->await_role($standby, 'synchronous');
sql($leader, q{SET synchronous_commit = local; COMMIT PREPARED 'open'});
sync($target);
is(sql($target, 'TABLE loaded'), "1\n2", q{a load starts on Patroni's slot});

# Patroni may copy the slot more than once, with a restart each time, until it can advance the copy.
sub await_readiness
{
	my $end;

	for (1 .. 2)
	{
		$end = sql($leader, 'CHECKPOINT; SELECT pg_current_wal_flush_lsn()');
		sync($target);
	}
	wait_until($standby, "$SLOTS confirmed_flush_lsn >= '$end'", 1);
	await_no_problem($standby, $leader);
	return $patroni->await_role($standby, 'synchronous');
}

await_readiness();
my $link = DdlGate::Failover->new(source => $leader, target => $target);

sub waits_for
{
	my ($type) = @_;

	return "active_pid IN (SELECT pid FROM pg_stat_activity WHERE wait_event_type = '$type')";
}

# With a condition, the standby is cut off until the slot meets it. Commits then wait, so one that
# does not is added. Decoding may need a lock that a waiting one holds, and then gets no further.
sub fail_over
{
	my ($condition) = @_;
	my @frozen;

	$link->work;
	if ($condition)
	{
		@frozen = $link->cut_off(source => $standby);
		my $end = sql($leader, <<~'SQL');
			SET synchronous_commit = local;
			INSERT INTO ledger (client) VALUES (0) RETURNING pg_current_wal_insert_lsn()
			SQL
		$condition = join ' OR ', $condition =~ s/:end/'$end'/r, waits_for('Lock');
		wait_until($leader, "$SLOTS plugin = 'ddlgate' AND ($condition)", 1);
	}
	$link->crash(source => @frozen);
	($leader, $standby) = ($standby, $leader);
	$patroni->await_role($leader, 'primary');
	$link->replace(source => $leader);
	return $link->outcome;
}

for my $round (1 .. failover_count(1))
{
	is(fail_over($round % 2 && waits_for('Extension')), 'equal', "failover $round") or die "the link is broken\n";
	await_readiness();
}

sql($target, 'SELECT ddlgate.add_replicat($$unnamed$$, ' . quote_literal(conninfo($leader)) . <<~'SQL');
	, 'ext', 'MAP nothing.*, TARGET nothing.*;', initial_load => 'none')
	SQL
like(problems($leader), qr/\Afailover of slot ddlgate_ext_unnamed_\w+: Patroni neither keeps.*\z/, 'a slot without a name');
sql($target, q{SELECT ddlgate.drop_replicat('unnamed')});

$patroni->edit_config("postgresql: {parameters: {ddlgate.wait_for_standbys: 'off'}}");
wait_until($leader, 'SHOW ddlgate.wait_for_standbys', 'off');
like(problems($leader), qr/\Astandbys of the source: A target can get ahead.*\z/, 'without the protection, a warning');
my $outcome = fail_over($link->seed % 2 && 'confirmed_flush_lsn > :end');
like($outcome, qr/\A(?:equal\z|abended: the source lacks)/, '... and a failover ends equal or abends');
$link->report("unprotected: $outcome");

done_testing;
