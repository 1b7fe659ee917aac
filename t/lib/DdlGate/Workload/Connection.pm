# A connection that stays open between statements and reports how each ended. It is a psql.
package DdlGate::Workload::Connection;

use strict;
use warnings;

use Carp       qw(croak);
use IPC::Open3 qw(open3);

my $END = 'end of statement';

sub new
{
	my ($class, $conninfo) = @_;
	my $pid = open3(my $in, my $out, undef, qw(psql --no-psqlrc --quiet --no-align --tuples-only), $conninfo);

	return bless { pid => $pid, in => $in, out => $out }, $class;
}

# Returns the SQLSTATE and the lines of output, messages included. Dies if the connection is lost.
sub run
{
	my ($self, $statement) = @_;
	my @lines;

	print { $self->{in} } "$statement;\n\\echo $END :SQLSTATE\n";
	while (defined(my $line = readline $self->{out}))
	{
		return $1, @lines if $line =~ /\A$END (\w+)/;
		chomp $line;
		push @lines, $line;
	}
	croak "connection lost: @lines";
}

sub DESTROY
{
	my ($self) = @_;

	close $self->{in};
	waitpid $self->{pid}, 0;
	return;
}

1;
