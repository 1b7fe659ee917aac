# A target fails over to an asynchronous standby, as the manual says, under the random workload.
#
# FAILOVERS=20 asks for a longer run, and UNPROTECTED=1 for one without ddlgate.standby_slots.
use strict;
use warnings;

use DdlGate;
use DdlGate::Failover qw(failover_count workload_conf);
use DdlGate::Standby  qw(follow_recipe new_standby);
use Test::More;

my $RECIPE = 'The target fails over';

my $source = new_server('source', conf => workload_conf());
my $target = new_server('target', conf => workload_conf());

replicate($source, $target);
my $link = DdlGate::Failover->new(source => $source, target => $target);
for my $round (1 .. failover_count(2))
{
	my $standby = new_standby($link->target);

	follow_recipe($RECIPE, target => $link->target, standby => $standby) if !$ENV{UNPROTECTED};
	$link->work;
	$link->fail_over(target => $standby, behind => ($round + ($ENV{FAILOVER_SEED} // 0)) % 2);
	my $outcome = $link->outcome;

	if ($ENV{UNPROTECTED} && $outcome ne 'equal')
	{
		like($outcome, qr/\Aabended: .* past the replicat's position/, "failover $round abends");
		last;
	}
	is($outcome, 'equal', "failover $round");
}

done_testing;
