# Failovers of either end of a link, under the random workload.
#
#   my $link = DdlGate::Failover->new(source => $source, target => $target);
#   my $standby = new_standby($source);
#   $link->work;
#   $link->fail_over(source => $standby);
#   is($link->outcome, 'equal');
#
# The promoted server is then that end of the link, and the same can follow again.
package DdlGate::Failover;

use strict;
use warnings;

use Carp qw(croak);
use DdlGate;
use DdlGate::Compare qw(differences);
use DdlGate::Workload;
use Exporter                qw(import);
use File::Path              qw(remove_tree);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw(failover_count workload_conf);

my $PATIENCE = $PostgreSQL::Test::Utils::timeout_default;
my $LEDGER   = 'SELECT count(*) FROM public.ledger';

# The source's commits between a start or a failover and the next step.
my $TRANSACTIONS = 15;

# The rows that a table keeps on the target once it is unlogged can stop a replicat, failover or not.
my $KINDS = qr/\A(?!.*set unlogged)/;

# How many failovers a test makes. FAILOVERS asks for a longer run.
sub failover_count
{
	my ($usual) = @_;

	return $ENV{FAILOVERS} // $usual;
}

# The settings that both ends need for the workload.
sub workload_conf
{
	return "deadlock_timeout = 20ms\njit = off\nmax_prepared_transactions = 5\n";
}

# Takes a source and a target that replicat "rep" links, and maybe a seed.
sub new
{
	my ($class, %option) = @_;
	my $self = bless { seed => $ENV{FAILOVER_SEED} // 1, %option }, $class;

	sql($self->{source}, slurp_file('t/workload/schema.sql'));
	sync($self->{target});
	$self->{workload} = DdlGate::Workload->new(
		seed    => $self->{seed},
		only    => $KINDS,
		source  => $self->{source},
		journal => $self->{source}->logfile =~ s/[.]log\z/_statements.sql/r);
	return $self;
}

sub seed   { my ($self) = @_; return $self->{seed} }
sub source { my ($self) = @_; return $self->{source} }
sub target { my ($self) = @_; return $self->{target} }

sub _abend
{
	my ($self) = @_;

	return sql($self->{target}, q{SELECT last_error FROM ddlgate.status WHERE name = 'rep' AND state = 'abended'});
}

# Waits until a function returns true, or the replicat abends.
sub _await
{
	my ($self, $what, $done) = @_;
	my $deadline = time + $PATIENCE;

	while (time < $deadline)
	{
		return if $self->_abend || $done->();
		sleep 0.05;
	}
	croak "timed out waiting for $what: " . sql($self->{target}, 'TABLE ddlgate.status');
}

sub _await_transactions
{
	my ($self, $end) = @_;
	my $goal = sql($self->{$end}, $LEDGER) + $TRANSACTIONS;

	return $self->_await("transactions on the $end", sub { sql($self->{$end}, $LEDGER) >= $goal });
}

# Starts the workload, and returns once it is arriving on the target.
sub work
{
	my ($self) = @_;

	$self->{workload}->start;
	return $self->_await_transactions('target');
}

# Leaves a standby behind, by freezing the walsender that serves it. Returns that process.
sub cut_off
{
	my ($self, $end, $standby) = @_;
	my $slot   = sql($standby,      'SHOW primary_slot_name');
	my $sender = sql($self->{$end}, "SELECT active_pid FROM pg_replication_slots WHERE slot_name = '$slot'");

	kill 'STOP', $sender or croak "no walsender serves slot $slot";
	return $sender;
}

# Stops that end's server without a checkpoint. It would wait five seconds for a frozen child.
sub crash
{
	my ($self, $end, @frozen) = @_;

	kill 'QUIT', slurp_file($self->{$end}->data_dir . '/postmaster.pid') =~ /\A(\d+)/;
	kill 'KILL', @frozen;
	return;
}

# The clients go on at the new source, or the new target is watched.
sub replace
{
	my ($self, $end, $node) = @_;

	$self->{$end} = $node;
	$self->{workload}->remark("the $end is now " . $node->name);
	$self->{workload}->move_to($node) if $end eq 'source';
	return;
}

# Crashes the "source" or the "target", and promotes its standby. With option behind, the standby
# gets no WAL while the source commits some more.
sub fail_over
{
	my ($self, $end, $standby, %option) = @_;
	my $failed = $self->{$end};

	if ($option{behind})
	{
		my $sender = $self->cut_off($end, $standby);

		$self->_await_transactions('source');
		$self->crash($end, $sender);
	}
	$failed->stop('immediate', fail_ok => 1);
	$standby->promote;
	$self->replace($end, $standby);
	remove_tree($failed->basedir);
	return;
}

# Lets the workload run on for a while, and stops it. Returns "equal", or "abended: " and the
# reason, or else what is wrong.
sub outcome
{
	my ($self) = @_;
	my $workload = $self->{workload};

	$self->_await_transactions('source');
	$workload->stop;
	$workload->tidy;
	$self->_await('the target to catch up',
		sub { !sql_error($self->{target}, q{CALL ddlgate.wait_for_sync('rep', '5 s')}) });
	return 'abended: ' . $self->_abend if $self->_abend;
	my @found = ($workload->problems, differences((map { { node => $self->{$_}, db => 'app' } } qw(source target)), 'ddlgate_login'));

	return @found ? join "\n", splice @found, 0, 40 : 'equal';
}

# A line for the log, which a longer run also prints.
sub report
{
	my ($self, $text) = @_;

	$text =~ s/\n.*//s;
	return defined $ENV{FAILOVERS} ? diag($text) : note($text);
}

1;
