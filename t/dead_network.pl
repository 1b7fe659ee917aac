# Whatever waits for a source that has fallen silent can be interrupted, and so can its cleanup.
use strict;
use warnings;

use DdlGate;
use DdlGate::Relay;
use Test::More;

my $source = new_server('source');
my $target = new_server('target', conf => 'wal_receiver_timeout = 0');
my $relay  = DdlGate::Relay->new($source);
my $direct = conninfo($source);
my $detour = $direct . $relay->detour;
my $slots  = 'SELECT count(*) FROM pg_replication_slots';
replicate($source, $target, conninfo => $detour);
sync($target);

sub add
{
	my ($name, $conninfo) = @_;

	return "SELECT ddlgate.add_replicat('$name', " . quote_literal($conninfo)
	  . q{, 'ext', 'MAP *.*, TARGET *.*;', initial_load => 'none')};
}

# Starts a script on the target, and returns its connection.
sub begin
{
	my ($script) = @_;
	my $caller = $target->background_psql('app', on_error_stop => 0);

	$caller->query_until(qr/begun/, "SET application_name = caller;\n\\echo begun\n$script;\n");
	return $caller;
}

# Cancels the script, and returns its errors once it has ended.
sub cancel
{
	my ($caller) = @_;
	my $row = q{FROM pg_stat_activity WHERE application_name = 'caller'};

	wait_until($target, "SELECT wait_event $row", 'Extension');
	sql($target, "SELECT pg_cancel_backend(pid) $row");
	$caller->query_until(qr/ended/, "\\echo ended\n");
	my $errors = $caller->{stderr};
	$caller->quit;
	wait_until($target, "SELECT count(*) $row", 0);
	return $errors;
}

# Making a slot waits for this transaction.
sql($source, q{BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION 'open'});
my $making = q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'transactionid'};
my $hosts  = sprintf ' host=%s,%s', PostgreSQL::Test::Utils::tempdir_short(), $source->host;
my $caller = begin(add('second', $direct . $hosts));
wait_until($source, $making, 1);
like(cancel($caller), qr/canceling statement/, 'add_replicat is cancelled while its slot is being made');
wait_until($source, $making, 0);
wait_until($source, $slots,  1);

$caller = begin(add('third', $detour));
wait_until($source, $making, 1);
$relay->behave('silent');
like(cancel($caller), qr/canceling statement/, 'also when the source cannot be told');
$relay->behave('well');
sql($source, q{ROLLBACK PREPARED 'open'});

$caller = $target->background_psql('app', on_error_stop => 0);
$caller->query('BEGIN; ' . add('fourth', $detour));
$relay->behave('silent');
$caller->query_until(qr/ended/, "ROLLBACK;\n\\echo ended\n");
like($caller->{stderr}, qr/could not drop the new slot/, 'a rollback gives up on dropping its new slot');
$caller->quit;

like(cancel(begin(q{SELECT ddlgate.drop_replicat('rep')})), qr/canceling statement/, 'drop_replicat is cancelled');
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
is(sql($target, q{SELECT state FROM ddlgate.status WHERE name = 'rep'}), 'stopped', 'stop_replicat returns');

$relay->behave('well');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
$caller = $target->background_psql('app', on_error_stop => 0);
$caller->query('BEGIN; ' . add('fifth', $detour));
$relay->behave('silent');
ok($target->stop('fast', fail_ok => 1), 'the server shuts down, with a worker and a new slot to see to');
$caller->quit;

done_testing();
