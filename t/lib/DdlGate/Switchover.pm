# Calls of ddlgate.switchover(), and an application that writes to whichever end lets it.
package DdlGate::Switchover;

use strict;
use warnings;

use autodie qw(fork open close);
use DdlGate;
use Exporter                qw(import);
use POSIX                   ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

our @EXPORT_OK = qw(switchover_call takes_writes start_writer);

# The call that makes $new the source in place of $old, with a way back.
sub switchover_call
{
	my ($old, $new, $arguments) = @_;

	return sprintf q{CALL ddlgate.switchover('rep', %s, %s%s)}, quote_literal($old->connstr('app') . ' user=postgres'),
	  quote_literal(conninfo($new)), $arguments ? ", $arguments" : q{};
}

sub takes_writes
{
	my ($node) = @_;

	return sql_error($node, 'DELETE FROM ledger WHERE false') eq q{};
}

# Inserts into the table ledger until the function that it returns is called. That gives the ids that
# were acknowledged. It changes ends after each error, but only once the first has been fenced.
sub start_writer
{
	my (@nodes) = @_;
	my $folder  = PostgreSQL::Test::Utils::tempdir();
	my $pid     = fork;

	while (!$pid && !-e "$folder/stop")
	{
		my (undef, $out, $err) = eval { $nodes[0]->psql('app', "INSERT INTO ledger DEFAULT VALUES RETURNING id;\n" x 20) };

		append_to_file("$folder/ids", "$out\n") if $out;
		@nodes = reverse @nodes if ($err // q{}) =~ /has fenced/;
	}

	# The END blocks would stop the servers.
	POSIX::_exit(0) if !$pid;
	return sub {
		append_to_file("$folder/stop", q{});
		waitpid $pid, 0;
		return split /\n/, slurp_file("$folder/ids");
	};
}

1;
