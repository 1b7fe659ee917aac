# One client of the workload: it runs random transactions until it is told to end.
#
# Many statements fail, because they do not fit the data or lose a race for a lock. That is part
# of the workload, so only what commits is counted.
package DdlGate::Workload::Client;

use strict;
use warnings;

use autodie qw(open flock);
use Carp    qw(croak);
use DdlGate::Workload::Catalog;
use DdlGate::Workload::Connection;
use DdlGate::Workload::Dice     qw(chance one_of weighted);
use DdlGate::Workload::Kinds    qw(statements_for);
use DdlGate::Workload::Settings qw(odd_setting);
use Fcntl                       qw(LOCK_EX LOCK_SH);
use List::Util                  qw(any none);
use PostgreSQL::Test::Utils     qw(append_to_file slurp_file);
use Time::HiRes                 qw(sleep time);

# The server itself raises these as internal errors: when two statements race on one catalog row,
# in a savepoint that follows ALTER DOMAIN DROP CONSTRAINT, in three refusals that lack a code, and
# in finalizing a detach whose parent has gained a constraint meanwhile.
my $SERVERS_OWN = join '|', 'tuple concurrently', 'cache lookup failed', 'could not open relation with OID',
  'could not find tuple for constraint', 'unprocessed inval messages', 'cannot alter constraint', 'cannot rename trigger',
  q{has no parent because it's being detached}, 'unmatched constraints while removing inheritance',
  'has non-inherited constraint';

# Takes the options of DdlGate::Workload, its folder and kinds, and the client's number and dice.
sub new
{
	my ($class, %option) = @_;

	return bless { %option, gid => "client_$option{number}", committed => {} }, $class;
}

sub _run
{
	my ($self, $statement) = @_;
	my $start = time;
	my ($state, @lines) = eval { $self->{connection}->run($statement) };
	my $lost    = $@;
	my ($error) = map { /ERROR: +(.*)/ } @lines;
	my $outcome = $lost ? ' -- connection lost' : $error ? " -- $state $error" : q{};

	append_to_file($self->{journal},
		sprintf "/* %d %.3f-%.3f */ %s;%s\n", $self->{number}, $start - $^T, time - $^T, $statement, $outcome);
	croak $lost if $lost;
	append_to_file("$self->{folder}/problems", "$statement;$outcome\n")
	  if $error && ($state =~ /\AXX/ && $error !~ /$SERVERS_OWN/ || $error =~ /\Asyntax error/);
	$self->{state} = $state;
	return $state eq '00000';
}

sub _count
{
	my ($self, @names) = @_;

	$self->{committed}{$_}++ for @names;
	return append_to_file("$self->{folder}/tally", join q{}, map { "$_\n" } @names);
}

sub _connect
{
	my ($self) = @_;
	my $connection = DdlGate::Workload::Connection->new(slurp_file("$self->{folder}/source"));
	my (undef, $prepared) = $connection->run("SELECT gid FROM pg_prepared_xacts WHERE gid = '$self->{gid}'");

	$self->{connection} = $connection;
	$self->_run(one_of('COMMIT', 'ROLLBACK') . " PREPARED '$self->{gid}'") if defined $prepared;
	$self->_run("SET ROLE $self->{role}")                                  if $self->{role};
	$connection->run(q{SET client_min_messages = error; SET lock_timeout = '40ms'});
	DdlGate::Workload::Catalog->prepare($connection);
	return;
}

# Takes this client's turn at DDL, which lasts as long as the returned file is open. The server
# locks no type, label or schema that a statement names, and docs/errors.md says what follows if
# another transaction renames or alters it meanwhile. So that waits until no other DDL is open.
sub _take_turn
{
	my ($self, $exclusive) = @_;

	## no critic (RequireBriefOpen)
	open my $queue, '>', "$self->{folder}/queue";
	open my $turn,  '>', "$self->{folder}/turn";
	flock $queue, LOCK_EX;
	flock $turn,  $exclusive ? LOCK_EX : LOCK_SH;
	return $turn;
}

# A kind that this client has yet to commit is likelier, so that a short run has them all.
sub _choose
{
	my ($self, @kinds) = @_;

	return weighted(map { [ $_->{weight} * ($self->{committed}{ $_->{name} } ? 1 : 3), $_ ] } @kinds);
}

# Runs the statements of one kind up to the first error. Returns undef if nothing fits the kind.
sub _attempt
{
	my ($self, $kind) = @_;

	$self->{catalog} //= DdlGate::Workload::Catalog->fetch($self->{connection}) // return 0;
	my @statements = statements_for($kind, $self->{catalog}) or return;

	undef $self->{catalog} if $kind->{ddl};
	return none { !$self->_run($_) } @statements;
}

sub _outside_a_block
{
	my ($self, $kind) = @_;

	$self->{connection}->run(q{SET lock_timeout = '1s'});
	my $done        = $self->_attempt($kind);
	my $interrupted = defined $done && $self->{state} eq '57014';

	# A timeout that the kind has set can also hit the statement that takes it back.
	1 while ($self->{connection}->run('RESET statement_timeout'))[0] ne '00000';
	$self->{connection}->run(q{SET lock_timeout = '40ms'});
	$self->_count($kind->{name}) if $kind->{interrupted} ? $interrupted : $done;
	return;
}

# Runs one kind in a transaction. Returns the names to count, or undef if the transaction failed.
sub _step
{
	my ($self, $kind) = @_;
	my $savepoint = chance(0.7);

	return if chance(0.15) && !$self->_run('SET LOCAL ' . odd_setting());
	$self->_run('SAVEPOINT s') if $savepoint;
	my $done = $self->_attempt($kind) // return [];

	return $done ? [ $kind->{name} ] : undef if !$savepoint;
	if (!$done || chance(0.1))
	{
		$self->_run('ROLLBACK TO s');
		undef $self->{catalog};
		return $done ? ['rollback to a savepoint'] : [];
	}
	$self->_run('RELEASE s') if chance(0.7);
	return [ $kind->{name} ];
}

# Returns the names to count, or nothing if the transaction was rolled back.
sub _commit
{
	my ($self) = @_;

	return $self->_run('COMMIT') ? 'transaction' : () if chance(0.9);
	$self->_run("PREPARE TRANSACTION '$self->{gid}'") or return;
	sleep rand 0.05;
	my $end = chance(0.8) ? 'COMMIT' : 'ROLLBACK';

	return $self->_run("$end PREPARED '$self->{gid}'") && $end eq 'COMMIT'
	  ? ('transaction', 'prepared transaction')
	  : ();
}

sub _transaction
{
	my ($self, $first, @kinds) = @_;
	my $long  = !$first->{exclusive} && chance(0.03);
	my @steps = map { $self->_choose(@kinds) } 1 .. ($long ? 12 : rand 4);
	my @names = $long ? 'long transaction' : ();

	splice @steps, rand(@steps + 1), 0, $first;
	$self->_run(chance(0.9) ? 'BEGIN' : 'BEGIN ISOLATION LEVEL REPEATABLE READ');
	for my $kind (@steps)
	{
		push @names, @{ $self->_step($kind) // return $self->_run('ROLLBACK') };

		# The other clients' work is to fall between this one's statements.
		sleep rand($long ? 0.05 : 0.003);
	}
	return $self->_run('ROLLBACK')
	  if chance(0.05) || !$self->_run("INSERT INTO public.ledger (client) VALUES ($self->{number})");
	my @ending = $self->_commit or return;

	return $self->_count(@names, @ending);
}

sub _work
{
	my ($self, @without) = @_;
	my @kinds = grep {
		my $kind = $_;
		none { $kind->{$_} } @without
	} @{ $self->{kinds} };
	my $first     = $self->_choose(@kinds);
	my $exclusive = $first->{exclusive} && !($first->{rename} && $self->{careless});

	$self->{turn} = $self->_take_turn($exclusive) if $first->{ddl};
	undef $self->{catalog};
	return $self->_outside_a_block($first) if $first->{outside};
	return $self->_transaction($first,
		grep { !$_->{outside} && !$_->{exclusive} && ($first->{ddl} || !$_->{ddl}) } @kinds);
}

sub run
{
	my ($self) = @_;
	my $parent = getppid;
	local $SIG{PIPE} = 'IGNORE';

	srand $self->{dice};
	while (getppid == $parent)
	{
		my @without = split q{ }, slurp_file("$self->{folder}/without");

		last if any { $_ eq 'everything' } @without;
		next if eval {
			$self->_connect if !$self->{connection};

			# The turn outlasts a lost connection, as a prepared transaction does.
			undef $self->{turn};
			$self->_work(@without);
			1;
		};
		croak $@ if $@ !~ /\Aconnection lost/;
		undef $self->{connection};
		sleep 0.05;
	}
	undef $self->{connection};
	return;
}

1;
