# A seeded random workload: five clients that change rows and definitions in the background.
#
# Each client is a process with one connection, so the caller is free to kill servers meanwhile.
# The seed fixes each client's dice, but the machine decides how the clients interleave, and so
# what they find in the catalog. The journal therefore records what really ran.
#
# The caller and the clients talk through the files of one folder:
#   source    the connection string, read at each connection
#   without   flags of the kinds of statement to leave out, or "everything" to end
#   tally     a line for each kind of statement that was committed
#   problems  a line for each error that the source should not have raised
package DdlGate::Workload;

use strict;
use warnings;

use autodie qw(fork open close rename);
use DdlGate;
use DdlGate::Workload::Client;
use DdlGate::Workload::Kinds qw(kinds);
use POSIX                   ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

my $CLIENTS = 5;

# Options:
#   seed      a number
#   source    a server, on which t/workload/schema.sql has been run
#   journal   the file that gets every statement
#   role      the role that the clients act as, if not the superuser
#   only      a pattern for the names of the kinds to run; by default, all
#   reloads   true leaves out what a reload would not repeat
#   partial   true also plants secrets
#   careless  true also does what stops a replicat, such as renaming a type under others' DDL
sub new
{
	my ($class, %option) = @_;
	my $self = bless { %option, folder => PostgreSQL::Test::Utils::tempdir(), pids => [] }, $class;
	my @unfit = map { "since_$_" } $option{source}->pg_version->major + 1 .. 18;

	push @unfit, 'superuser' if $option{role};
	push @unfit, 'edits_rows' if $option{reloads} || $option{partial};
	push @unfit, 'partial'   if !$option{partial};
	push @unfit, 'stops'     if !$option{careless};
	$self->{kinds} = [ grep { $_->{name} =~ ($option{only} // qr/./) && !grep { $_ } @{$_}{@unfit} } kinds() ];
	append_to_file("$self->{folder}/$_", q{}) for qw(tally problems);
	$self->move_to($option{source});
	return $self;
}

sub _tell
{
	my ($self, $name, $text) = @_;

	open my $file, '>', "$self->{folder}/next";
	print {$file} $text;
	close $file;
	rename "$self->{folder}/next", "$self->{folder}/$name";
	return;
}

# Clients that lose their connection go on at this server, as after a failover.
sub move_to
{
	my ($self, $node) = @_;

	$self->{source} = $node;
	return $self->_tell(source => $node->connstr('app'));
}

# From their next transactions on, the clients leave out the kinds that have one of these flags.
sub leave_out
{
	my ($self, @flags) = @_;

	return $self->_tell(without => "@flags");
}

sub start
{
	my ($self, @flags) = @_;

	$self->leave_out(@flags);
	for my $number (1 .. $CLIENTS)
	{
		my $dice = $self->{seed} * 1000 + $self->{started}++;
		my $pid  = fork;

		if (!$pid)
		{
			eval { DdlGate::Workload::Client->new(%{$self}, number => $number, dice => $dice)->run; 1 }
			  or append_to_file("$self->{folder}/problems", "client $number died: $@\n");

			# The END blocks would stop the servers.
			POSIX::_exit(0);
		}
		push @{ $self->{pids} }, $pid;
	}
	return;
}

# Lets the transactions in progress end.
sub stop
{
	my ($self) = @_;

	$self->leave_out('everything');
	waitpid $_, 0 for splice @{ $self->{pids} };
	return;
}

# Completes what interrupted commands left half done, since the target follows only then.
sub tidy
{
	my ($self) = @_;

	sql($self->{source}, <<~'SQL');
		SELECT format('COMMIT PREPARED %L', gid) FROM pg_prepared_xacts \gexec

		-- The server cannot finish a detach if a column of the parent has changed meanwhile.
		\set ON_ERROR_STOP off
		SELECT format('ALTER TABLE %s DETACH PARTITION %s FINALIZE', inhparent::regclass, inhrelid::regclass)
		FROM pg_inherits WHERE inhdetachpending \gexec
		\set ON_ERROR_STOP on
		SELECT format('DROP TABLE IF EXISTS %s CASCADE', inhrelid::regclass)
		FROM pg_inherits WHERE inhdetachpending \gexec
		SELECT 'REINDEX INDEX ' || oid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid
		WHERE NOT indisvalid AND relkind = 'i' AND relispartition \gexec
		SELECT 'DROP INDEX ' || oid::regclass FROM pg_index JOIN pg_class ON oid = indexrelid
		WHERE NOT indisvalid AND relkind = 'i' AND NOT relispartition
			AND relnamespace <> 'pg_toast'::regnamespace \gexec
		SQL
	return;
}

# Writes a line of the caller's among the statements.
sub remark
{
	my ($self, $text) = @_;

	return append_to_file($self->{journal}, "-- $text\n");
}

# How often each kind of statement, and of transaction, has been committed.
sub tally
{
	my ($self) = @_;
	my %count;

	$count{$_}++ for slurp_file("$self->{folder}/tally") =~ /(.+)\n/g;
	return \%count;
}

# The names that the tally can have.
sub names
{
	my ($self) = @_;

	return (map { $_->{name} } @{ $self->{kinds} }), 'rollback to a savepoint',
	  map { "${_}transaction" } q{}, 'long ', 'prepared ';
}

sub problems
{
	my ($self) = @_;

	return split /\n/, slurp_file("$self->{folder}/problems");
}

1;
