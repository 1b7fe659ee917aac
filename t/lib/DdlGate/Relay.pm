# A stand-in for the network between a replicat and a test's source, which can be made to fail.
package DdlGate::Relay;

use strict;
use warnings;

use autodie qw(fork open close rename);
use Carp    qw(croak);
use IO::Select;
use IO::Socket::UNIX;
use POSIX                   ();
use PostgreSQL::Test::Utils qw(slurp_file);

# A batch follows the protocol's "w" and three 64-bit numbers.
my $BATCH_OFFSET = 25;

my %DAMAGE = (
	version   => sub { "\x63" . substr $_[0], 1 },
	truncated => sub { substr $_[0], 0, -3 },
	garbled   => sub { $_[0] =~ s/.{4}\z/\xff\xff\xff\xff/sr });

sub new
{
	my ($class, $node) = @_;
	my $self = bless { folder => PostgreSQL::Test::Utils::tempdir_short(), node => $node }, $class;
	my $listener = IO::Socket::UNIX->new(Local => $self->_socket($self->{folder}), Listen => 8)
	  or croak "could not listen: $!";

	$self->behave('well');
	$self->{pid} = fork;
	return $self if $self->{pid};
	local $SIG{PIPE} = 'IGNORE';
	$self->_serve($listener, getppid);
	return POSIX::_exit(0);
}

# To be appended to a connection string.
sub detour
{
	my ($self) = @_;

	return " host=$self->{folder}";
}

# "well", "silent" (nothing passes, nothing closes), or a kind of damage to each batch.
sub behave
{
	my ($self, $how) = @_;

	open my $file, '>', "$self->{folder}/next";
	print {$file} $how;
	close $file;
	rename "$self->{folder}/next", "$self->{folder}/behaviour";
	return;
}

sub DESTROY
{
	my ($self) = @_;

	kill 'KILL', $self->{pid} if $self->{pid};
	return;
}

sub _socket
{
	my ($self, $folder) = @_;

	return "$folder/.s.PGSQL." . $self->{node}->port;
}

# Takes the whole messages out of what the server has sent.
sub _damage
{
	my ($pending, $damage) = @_;
	my $out = q{};

	while (length ${$pending} >= 5 && length ${$pending} > unpack 'x N', ${$pending})
	{
		my ($type, $length) = unpack 'a N', ${$pending};
		my $body = substr substr(${$pending}, 0, 1 + $length, q{}), 5;

		$body = substr($body, 0, $BATCH_OFFSET) . $damage->(substr $body, $BATCH_OFFSET)
		  if $damage && $type eq 'd' && $body =~ /\Aw/;
		$out .= pack 'a N a*', $type, 4 + length $body, $body;
	}
	return $out;
}

# False once the connection is over.  One that fell silent stays so, and its close does not pass.
sub _pass_on
{
	my ($self, $end) = @_;
	my $read = sysread $end->{from}, my $data, 65_536;
	my $how  = slurp_file("$self->{folder}/behaviour");

	$end->{link}{silent} ||= $how eq 'silent';
	return $read if $end->{link}{silent};
	if (!$read)
	{
		$end->{to}->shutdown(2);
		return 0;
	}
	$end->{pending} .= $data if $end->{from_server};
	$end->{to}->print($end->{from_server} ? _damage(\$end->{pending}, $DAMAGE{$how}) : $data);
	return 1;
}

sub _serve
{
	my ($self, $listener, $parent) = @_;
	my $sockets = IO::Select->new($listener);
	my %end;

	while (getppid == $parent)
	{
		for my $socket ($sockets->can_read(1))
		{
			if ($socket != $listener)
			{
				$sockets->remove($socket) if !$self->_pass_on($end{$socket});
				next;
			}
			my $client = $listener->accept;
			my $server = IO::Socket::UNIX->new(Peer => $self->_socket($self->{node}->host)) or next;
			my $link   = {};

			$end{$client} = { link => $link, from => $client, to => $server };
			$end{$server} = { link => $link, from => $server, to => $client, from_server => 1 };
			$sockets->add($client, $server);
		}
	}
	return;
}

1;
