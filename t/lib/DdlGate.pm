# What the TAP tests share: throw-away servers, a link between two of them, and ways to wait for
# it. Everything goes through ddlgate's SQL interface, as a user's set-up would.
#
# Wherever a database can be given, it defaults to "app"; the replicat defaults to "rep".
package DdlGate;

use strict;
use warnings;

use Carp                   qw(croak shortmess);
use DdlGate::Compare       qw(differences);
use DdlGate::Server        qw(new_server);
use Exporter               qw(import);
use PostgreSQL::Test::Utils ();
use Test::More;
use Time::HiRes qw(sleep time);

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(new_server sql sql_error quote_literal conninfo replicate sync wait_until
  eventually_is wait_for_abend same_ok);
## use critic

my $LOGIN   = 'ddlgate_login';
my $TIMEOUT = $PostgreSQL::Test::Utils::timeout_default;

# What a test dies with goes only to its log, so say it aloud first.
sub _give_up
{
	my ($node, $reason) = @_;

	diag(shortmess($node->name . ": $reason\n"));
	croak $reason;
}

# The script's output, trimmed. Dies on an error.
sub sql
{
	my ($node, $script, $db) = @_;
	my ($status, $out, $err) = $node->psql($db // 'app', $script);

	_give_up($node, sprintf "%s\nwhile running: %.400s", $err, $script) if $status;
	return $out =~ s/\A\s+|\s+\z//agr;
}

# The errors and notices of a script, which runs up to its first error.
sub sql_error
{
	my ($node, $script, $db) = @_;
	my (undef, undef, $err) = $node->psql($db // 'app', $script);

	return $err;
}

sub quote_literal
{
	my ($text) = @_;

	return q{'} . ($text =~ s/'/''/gr) . q{'};
}

# A connection string for a login that may stream, load and poll sequences, but is no superuser.
sub conninfo
{
	my ($node, $db) = @_;

	sql($node, <<~"SQL", 'postgres');
		SELECT 'CREATE ROLE $LOGIN LOGIN REPLICATION BYPASSRLS IN ROLE pg_read_all_data'
		WHERE to_regrole('$LOGIN') IS NULL \\gexec
		SQL
	return $node->connstr($db // 'app') . " user=$LOGIN";
}

# Adds an extract and a replicat. Options: extract and replicat (parameters; the defaults take
# everything, and an undefined extract is there already), initial_load, run_as, load_jobs, extract_name, replicat_name, source_db, target_db.
sub replicate
{
	my ($source, $target, %given) = @_;
	my %option = (
		extract       => "DDL INCLUDE ALL\nTABLE *.*;\nSEQUENCE *.*;",
		replicat      => "DDL INCLUDE ALL\nMAP *.*, TARGET *.*;",
		extract_name  => 'ext',
		replicat_name => 'rep',
		initial_load  => 'none',
		conninfo      => conninfo($source, $given{source_db}),
		%given);
	my %arg    = map { $_ => quote_literal($option{$_} // q{}) } keys %option;
	my $run_as = $arg{run_as} // 'NULL';
	my $jobs   = $option{load_jobs} ? ", load_jobs => $option{load_jobs}" : q{};

	sql($source, "SELECT ddlgate.add_extract($arg{extract_name}, $arg{extract})",
		$option{source_db})
	  if defined $option{extract};
	sql($target, <<~"SQL", $option{target_db});
		SELECT ddlgate.add_replicat($arg{replicat_name}, $arg{conninfo}, $arg{extract_name},
			$arg{replicat}, initial_load => $arg{initial_load}, run_as => $run_as$jobs)
		SQL
	return;
}

sub sync
{
	my ($target, $replicat, $db) = @_;

	$replicat //= 'rep';
	sql($target, "CALL ddlgate.wait_for_sync('$replicat', '$TIMEOUT s')", $db);
	return;
}

# Runs a query until it prints $expected or time is up, and returns what it printed last. A failing
# query is tried again, since the server may be restarting or the table yet to arrive.
sub _poll
{
	my ($node, $query, $expected, $db) = @_;
	my ($deadline, $pause) = (time + $TIMEOUT, 0.01);
	my $seen;

	while (time < $deadline)
	{
		# This dies if psql has given up on the server before it is handed the query.
		my ($status, $out, $err) = eval { $node->psql($db // 'app', $query) };

		$seen = !defined $status ? $@ : $status ? $err : $out;
		last if $seen eq $expected;
		sleep $pause;
		$pause *= 1.5 if $pause < 0.2;
	}
	return $seen;
}

# Waits until a query prints $expected ("t" by default), or dies.
sub wait_until
{
	my ($node, $query, $expected, $db) = @_;
	my $seen = _poll($node, $query, $expected //= 't', $db);

	return if $seen eq $expected;
	return _give_up($node, qq{timed out waiting for "$expected" from: $query\nlast saw: $seen});
}

# One test: sooner or later, a query prints $expected.
sub eventually_is
{
	my ($node, $query, $expected, $name, $db) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(_poll($node, $query, $expected, $db), $expected, $name);
}

# Returns the replicat's last_error.
sub wait_for_abend
{
	my ($target, $replicat, $db) = @_;
	my $row = 'FROM ddlgate.status WHERE name = ' . quote_literal($replicat // 'rep');

	wait_until($target, "SELECT state $row", 'abended', $db);
	return sql($target, "SELECT last_error $row", $db);
}

# One test: after a sync, definitions, roles and rows are equal and no sequence is behind.
# Options: replicat (a name, or a list of them, maybe empty), source_db, target_db, and loaded,
# which allows for what a dump and restore prints otherwise.
sub same_ok
{
	my ($source, $target, $name, %option) = @_;
	my $replicats = $option{replicat} // 'rep';
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sync($target, $_, $option{target_db}) for ref $replicats ? @{$replicats} : $replicats;
	my @found = differences(
		{ node => $source, db => $option{source_db} // 'app' },
		{ node => $target, db => $option{target_db} // 'app', loaded => $option{loaded} }, $LOGIN);

	return pass($name) if !@found;
	fail($name);
	diag(join "\n", 'only on the source (-), only on the target (+):', splice @found, 0, 60);
	return 0;
}

1;
