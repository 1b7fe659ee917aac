# Exactly once: writers make random changes to tables and rows while processes and servers are
# killed, and source and target must still end equal.
#
# STRESS_FAULTS is the number of faults (by default, one of each kind). STRESS_SEED fixes their
# order and the writers' choices; how the writers interleave is still up to the machine.
use strict;
use warnings;

use Carp qw(croak);
use DdlGate;
use DdlGate::Pgbench;
use List::Util              qw(shuffle);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $FAULTS_PER_COMPARISON = 25;
my $WORKER                = q{SELECT pid FROM ddlgate.status WHERE name = 'rep'};
my $WALSENDER             = 'SELECT active_pid FROM pg_replication_slots';

my $source = new_server('source', conf => 'deadlock_timeout = 20ms');
my $target = new_server('target');
my $writers;

# The postmaster answers a killed process by ending all others and recovering.
sub kill_process
{
	my ($node, $query) = @_;
	my $offset = -s $node->logfile;

	kill 'KILL', sql($node, $query) || croak "no process to kill: $query";
	return $node->wait_for_log(qr/ready to accept connections/, $offset);
}

sub restart
{
	my ($node, $mode) = @_;

	$node->stop($mode);
	return $node->start;
}

sub terminate_process
{
	my ($node, $query) = @_;

	return sql($node, "SELECT pg_terminate_backend(($query), 60000)");
}

my %fault = (
	'kill the worker'           => sub { kill_process($target, $WORKER) },
	'kill the walsender'        => sub { kill_process($source, $WALSENDER) },
	'terminate the worker'      => sub { terminate_process($target, $WORKER) },
	'terminate the walsender'   => sub { terminate_process($source, $WALSENDER) },
	'crash the target'          => sub { restart($target, 'immediate') },
	'crash the source'          => sub { restart($source, 'immediate') },
	'restart the target'        => sub { restart($target, 'fast') },
	'restart the source'        => sub { restart($source, 'fast') },
	'stop and start a replicat' =>
	  sub { sql($target, q{SELECT ddlgate.stop_replicat('rep'); SELECT ddlgate.start_replicat('rep')}) },
);

sub start_writers
{
	$writers //= DdlGate::Pgbench->start($source, '--client=3', '--rate=150',
		'--file=t/stress/writer.sql', '--random-seed=' . int rand 1e9);
	return;
}

# A writer may lose its connection, but none of its statements may fail.
sub stop_writers
{
	return if !$writers;
	my (undef, $output) = $writers->stop;

	undef $writers;
	croak "a writer failed: $output" if $output =~ /ERROR:/;
	return;
}

# Waits until some more transactions have arrived, so that each fault hits a working stream.
sub wait_for_progress
{
	my $goal = sql($target, 'SELECT count(*) FROM ledger') + 1 + int rand 40;

	wait_until($target, <<~"SQL");
		SELECT state = 'abended' OR state = 'running' AND (SELECT count(*) FROM ledger) >= $goal
		FROM ddlgate.status
		SQL
	my $abend = sql($target, q{SELECT last_error FROM ddlgate.status WHERE state = 'abended'});
	croak "the replicat abended: $abend" if $abend;
	return;
}

sub compare
{
	my ($name) = @_;

	stop_writers();

	# A crash of the source can leave this half made or half dropped, as it would without ddlgate.
	sql($source, q{SELECT 'DROP INDEX ' || indexrelid::regclass FROM pg_index WHERE NOT indisvalid \gexec});
	return same_ok($source, $target, $name);
}

my $faults = $ENV{STRESS_FAULTS} // keys %fault;
my $seed   = $ENV{STRESS_SEED}   // 1;
my ($done, @kinds);

srand $seed;
replicate($source, $target);
sql($source, slurp_file('t/stress/schema.sql'));
sync($target);

for my $number (1 .. $faults)
{
	@kinds = shuffle sort keys %fault if !@kinds;
	my $kind = shift @kinds;

	start_writers();
	wait_for_progress();
	note "fault $number: $kind";
	$fault{$kind}->();
	$done = $number;
	stop_writers() if $kind =~ /the source|kill the walsender/;

	next if $number % $FAULTS_PER_COMPARISON && $number < $faults;
	compare("equal after $number faults with seed $seed") or last;
}

my ($transactions, $statements) = split /[|]/, sql($target, <<'SQL');
SELECT (SELECT count(*) FROM ledger), count(*) FROM ddlgate.history WHERE objname ~ '[.]t[0-9]$'
SQL
cmp_ok($statements, '>', 0, 'random DDL was among the changes');
diag "$done faults in $transactions transactions with $statements DDL statements" if $ENV{STRESS_FAULTS};

done_testing;
