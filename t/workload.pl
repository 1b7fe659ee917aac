# Five connections make random changes to definitions and rows while processes and servers are
# killed. Each seed must end with source and target equal, or at a stop that docs/errors.md names.
#
# scripts/workload sets WORKLOAD_SEEDS, WORKLOAD_SECONDS, WORKLOAD_ONLY and WORKLOAD_WITH for a
# longer run.
use strict;
use warnings;

use DdlGate::Workload::Faults qw(fault_names);
use DdlGate::Workload::Trial;
use List::Util qw(sum0 uniq);
use Test::More;

# Rules that change how the work is done, but not its result.
my $RULES = "DDLERROR 22012 IGNORE\nREPERROR (22012, DISCARD)";

# Seeds take these options of DdlGate::Workload::Trial in turn. The suite runs the first three.
my @SETUPS = (
	{},
	{ load    => 1, defaults => 1, reloads => 1 },
	{ cascade => 1, rules    => $RULES },
	{ run_as  => 1, reloads => 1, verifies => 1 },
	{ defaults => 1, rules => 'GROUPTRANSOPS 1' },
	{ load     => 1 },
	{ careless => 1 },
	{ cascade  => 1, defaults => 1, parallel => 1 },
	{ load     => 1, run_as   => 1, rules => $RULES },
	{ defaults => 1 });

my $SECONDS_PER_FAULT = 1.5;
my $MIX               = 0.85;

my @seeds   = split q{ }, $ENV{WORKLOAD_SEEDS} // '1 2 3';
my $seconds = $ENV{WORKLOAD_SECONDS} // 4;
my $report  = $ENV{WORKLOAD_SEEDS} ? \&diag : \&note;
my (%tally, %seeds_that, @struck);

# The faults of a seed go on where those of the seed before it ended.
sub faults_of
{
	my ($seed) = @_;
	my @names  = fault_names();
	my $count  = 1 + int $seconds / $SECONDS_PER_FAULT;

	return map { $names[ (($seed - 1) * $count + $_) * 4 % @names ] } 0 .. $count - 1;
}

sub share_committed
{
	my ($tally, @names) = @_;

	return (grep { $tally{$_} || $tally->{$_} } @names) / @names;
}

my $repeats = $ENV{WORKLOAD_SEEDS} ? 0 : 3;

while (my $seed = shift @seeds)
{
	my $setup  = { %{ $SETUPS[ ($seed - 1) % @SETUPS ] }, map { $_ => 1 } split q{ }, $ENV{WORKLOAD_WITH} // q{} };
	my $result = DdlGate::Workload::Trial->new(
		%{$setup},
		seed    => $seed,
		seconds => $seconds,
		only    => $ENV{WORKLOAD_ONLY},
		faults  => [ faults_of($seed) ],

		# A slow machine needs longer for the same mix.
		until => !@seeds && sub { share_committed($_[0]->tally, $_[0]->names) >= $MIX })->run;

	# A named stop cuts a seed short, so the suite runs another with the same set-up and faults.
	push @seeds, $seed + @SETUPS * (() = fault_names()) if $result->{verdict} eq 'named stop' && $repeats-- > 0;

	$tally{$_} += $result->{tally}{$_} for keys %{ $result->{tally} };
	push @struck,                                 @{ $result->{struck} };
	push @{ $seeds_that{ $result->{verdict} } }, $seed;
	$report->(sprintf 'seed %d (%s): %s after %d transactions and %d faults. %s',
		$seed, join(', ', sort keys %{$setup}) || 'plain', $result->{verdict},
		$result->{tally}{transaction}, scalar @{ $result->{struck} }, $result->{reason} =~ s/\n.*//sr);
}

my @never = grep { !$tally{$_} } sort keys %tally;

note "$tally{$_} $_" for sort keys %tally;
cmp_ok(share_committed({}, keys %tally), '>=', $MIX, 'nearly every kind of statement was committed');
if (!$ENV{WORKLOAD_SEEDS})
{
	my @topics = uniq map { /\A(.*):/ } sort keys %tally;

	is_deeply([ uniq map { /\A(.*):/ } grep { $tally{$_} } sort keys %tally ], \@topics, 'some of each topic');
	cmp_ok(sum0(@tally{ grep { /\Afired/ } keys %tally }), '>', 0, 'triggers fired on the target');
	is_deeply([ sort { $a cmp $b } uniq @struck ], [ fault_names() ], 'every kind of fault struck');
}
$report->('never committed: ' . join '; ', @never) if @never;
$report->(sprintf '%-10s %3d  %s', $_, scalar @{ $seeds_that{$_} //= [] }, $_ eq 'equal' ? q{} : "@{$seeds_that{$_}}")
  for 'equal', 'named stop', 'failed';

done_testing;
