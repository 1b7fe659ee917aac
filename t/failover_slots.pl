# From 17 on, a source fails over with the server's own slot synchronization, as the manual says.
#
# FAILOVERS=20 asks for a longer run, and UNPROTECTED=1 for one in which the target may get ahead.
use strict;
use warnings;

use DdlGate;
use DdlGate::Failover qw(failover_count workload_conf);
use DdlGate::Standby  qw(either_conninfo follow_recipe new_standby);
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
	return BAIL_OUT('the slot was not synchronized');
}

replicate($source, $target);
follow_recipe($RECIPE, target => $target, conninfo => either_conninfo($source));

my $link = DdlGate::Failover->new(source => $source, target => $target);
for my $round (1 .. failover_count(2))
{
	my $standby = new_standby($link->source);

	follow_recipe($RECIPE, standby => $standby, source => $link->source);
	await_copy($link->source, $standby);
	$link->work;
	$link->fail_over(source => $standby, behind => $round % 2);
	is($link->outcome, 'equal', "failover $round");
}

done_testing;
