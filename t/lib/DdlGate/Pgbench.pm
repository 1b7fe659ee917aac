# pgbench as a writer in the background, which runs until it is told to stop.
package DdlGate::Pgbench;

use strict;
use warnings;

use IPC::Run                ();
use PostgreSQL::Test::Utils qw(slurp_file);

# Starts pgbench on the database "app", with the given options.
sub start
{
	my ($class, $node, @options) = @_;
	my $log     = $node->basedir . '/pgbench.log';
	my @command = ($node->installed_command('pgbench'), '--no-vacuum', '--time=3600', @options);

	local $ENV{PGOPTIONS} = '-c client_min_messages=error';
	return bless {
		log     => $log,
		process => IPC::Run::start([ @command, $node->connstr('app') ], '&>', $log)
	}, $class;
}

# Lets the transactions in progress end. Returns whether none failed, and what pgbench printed.
sub stop
{
	my ($self) = @_;

	# pgbench takes this signal to mean that its time is up.
	$self->{process}->signal('ALRM');
	return (scalar $self->{process}->finish, slurp_file($self->{log}));
}

1;
