# A target fails over to an asynchronous standby, as the manual says, under the random workload.
#
# FAILOVERS=20 asks for a longer run.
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
for my $round (1 .. failover_count(1))
{
	my $standby = new_standby($link->target);

	follow_recipe($RECIPE, target => $link->target, standby => $standby);
	$link->work;
	$link->fail_over(target => $standby, behind => $round % 2);
	is($link->outcome, 'equal', "failover $round");
}

my $standby = new_standby($link->target);

sql($link->target, q{ALTER SYSTEM RESET ddlgate.standby_slots; SELECT pg_reload_conf()});
$link->work;
$link->fail_over(target => $standby, behind => $link->seed % 2);
my $outcome = $link->outcome;

$link->report("unprotected: $outcome");
like($outcome, qr/\Aequal\z|\Aabended: .* past the replicat's position/, 'without the setting it ends equal or abends');

done_testing;
