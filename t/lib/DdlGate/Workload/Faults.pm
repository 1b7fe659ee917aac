# The faults that strike while the workload runs. Each takes the servers at the two ends of a link.
package DdlGate::Workload::Faults;

use strict;
use warnings;

use Carp qw(croak);
use DdlGate;
use Exporter                qw(import);
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT_OK = qw(fault_names strike);

my $WORKER    = q{SELECT pid FROM ddlgate.status WHERE name = 'rep'};
my $WALSENDER = 'SELECT active_pid FROM pg_replication_slots WHERE NOT temporary AND active';

# The server cannot recover if it had rolled back a new unlogged table, and lost the record of that.
# It finds the table's empty file in its way.
sub _start_again
{
	my ($node, $offset) = @_;

	while (my ($file) = slurp_file($node->logfile, $offset) =~ /startup FATAL: .*could not create file "(.*)": File exists/)
	{
		$offset = -s $node->logfile;
		$node->stop('immediate', fail_ok => 1);
		unlink $node->data_dir . "/$file";
		return 1 if $node->start(fail_ok => 1);
	}
	croak 'cannot restart ' . $node->name;
}

# The postmaster answers a killed process by ending all others and recovering.
sub _kill
{
	my ($node, $query) = @_;
	my $offset = -s $node->logfile;

	kill 'KILL', sql($node, $query) || return 0;
	$node->wait_for_log(qr/ready to accept connections|database system is shut down/, $offset);
	return slurp_file($node->logfile, $offset) =~ /ready to accept connections/ || _start_again($node, $offset);
}

sub _terminate
{
	my ($node, $query) = @_;

	return sql($node, "SELECT pg_terminate_backend(($query), 60000)") eq 't';
}

sub _restart
{
	my ($node, $mode) = @_;
	my $offset = -s $node->logfile;

	return $node->stop($mode, fail_ok => 1) && $node->start(fail_ok => 1) || _start_again($node, $offset);
}

sub _stop_and_start
{
	my ($node) = @_;

	sql($node, q{SELECT ddlgate.stop_replicat('rep'); SELECT ddlgate.start_replicat('rep')});
	return 1;
}

my %FAULT = (
	'kill the worker'           => sub { _kill($_[1], $WORKER) },
	'kill the walsender'        => sub { _kill($_[0], $WALSENDER) },
	'terminate the worker'      => sub { _terminate($_[1], $WORKER) },
	'terminate the walsender'   => sub { _terminate($_[0], $WALSENDER) },
	'crash the target'          => sub { _restart($_[1], 'immediate') },
	'crash the source'          => sub { _restart($_[0], 'immediate') },
	'restart the target'        => sub { _restart($_[1], 'fast') },
	'restart the source'        => sub { _restart($_[0], 'fast') },
	'stop and start a replicat' => sub { _stop_and_start($_[1]) });

sub fault_names
{
	my @names = sort keys %FAULT;

	return @names;
}

# False if the process to be ended was not there.
sub strike
{
	my ($name, $source, $target) = @_;

	return $FAULT{$name}->($source, $target);
}

1;
