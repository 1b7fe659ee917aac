# What the source is told that it may forget, and when.
use strict;
use warnings;

use DdlGate;
use DdlGate::Standby qw(new_standby);
use Test::More;

my $source = new_server('source', conf => 'autovacuum = off');
my $target = new_server('target', conf => "autovacuum = off\nwal_receiver_timeout = 4s");
my $SLOT   = 'FROM pg_replication_slots WHERE plugin IS NOT NULL';
my $next   = 0;

my $PROBLEMS = 'SELECT hint FROM ddlgate.check_setup() WHERE NOT ok';

sub configure
{
	my ($node, $name, $value) = @_;

	sql($node, "ALTER SYSTEM SET $name = '$value'; SELECT pg_reload_conf()");
	return wait_until($node, "SHOW $name", $value);
}

# Returns the end of the source's WAL, once the row is applied.
sub insert
{
	my $end = sql($source, sprintf 'INSERT INTO t VALUES (%d); SELECT pg_current_wal_lsn()', ++$next);

	sync($target);
	return $end;
}

# Whether the slot has reached a position, once the replicat has reported that it has.
sub is_released
{
	my ($end) = @_;

	wait_until($source, "SELECT replay_lsn >= '$end' FROM pg_stat_replication");
	return sql($source, "SELECT confirmed_flush_lsn >= '$end' $SLOT");
}

sub await_replies
{
	my ($node, $count) = @_;

	for (1 .. $count)
	{
		my $now = sql($node, 'SELECT now()');

		wait_until($node, "SELECT reply_time > '$now' FROM pg_stat_replication");
	}
	return;
}

sub saved_positions
{
	return join q{ }, map { sql($_, 'SELECT released FROM ddlgate.saved_position') } $source, $target;
}

replicate($source, $target);
sql($source, 'CREATE TABLE t (id int PRIMARY KEY)');
my $end = sql($source, 'CHECKPOINT; SELECT pg_current_wal_lsn()');
eventually_is($source, "SELECT confirmed_flush_lsn >= '$end' $SLOT", 't', 'idle progress moves the slot');

my $standby = new_standby($target);
like(sql($target, $PROBLEMS), qr/may forget changes that the standbys lack/, 'a standby without protection is reported');
configure($target, 'ddlgate.standby_slots', 'standby');
unlike(sql($target, $PROBLEMS), qr/standby/, 'until it is named');
$standby->stop;
$end = insert();
is(is_released($end), 'f', 'apply goes on without a standby, and the source keeps the change');
$source->restart;
$end = insert();
is(is_released($end), 'f', 'which does not keep the source from shutting down');
$standby->start;
eventually_is($source, "SELECT confirmed_flush_lsn >= '$end' $SLOT", 't', 'until the standby has it');

configure($target, 'ddlgate.standby_slots', 'standby, absent');
$end = insert();
is(is_released($end), 'f', 'a slot that does not exist has nothing');
ok($target->log_contains(qr/physical slot "absent" of ddlgate.standby_slots does not exist/), 'and is named');
like(sql($target, $PROBLEMS), qr/keep their WAL while no standby streams through slot "absent"/, 'also by check_setup');
configure($target, 'ddlgate.standby_slots', q{});
eventually_is($source, "SELECT confirmed_flush_lsn >= '$end' $SLOT", 't', 'a reload of the setting lets go');
like(sql_error($target, q{ALTER SYSTEM SET ddlgate.standby_slots = 'a,,b'}), qr/list of the names/, 'a bad list');

configure($target, 'ddlgate.synchronous_commit', 'on');
sql($target, q{SELECT ddlgate.stop_replicat('rep'); SELECT ddlgate.start_replicat('rep')});
configure($target, synchronous_standby_names => 'standby');
$end = insert();
eventually_is($source, "SELECT confirmed_flush_lsn >= '$end' $SLOT", 't', 'a synchronous standby has a change');
$standby->stop;
$end = sql($source, q{SELECT pg_logical_emit_message(true, 'filler', '') \gset
	SELECT pg_current_wal_lsn()});
is(is_released($end), 'f', 'and must have idle progress too');
configure($target, synchronous_standby_names => q{});

# The way back. Each end now sees the other's saving as progress.
replicate($target, $source, extract_name => 'back', replicat_name => 'back');
configure($source, wal_receiver_timeout => '4s');
insert();
sync($source, 'back');
await_replies($source, 1);

# One last save can come late, but an echo would never stop.
my ($before, $after);
for (1 .. 4)
{
	$before = saved_positions();
	await_replies($_, 2) for $source, $target;
	last if ($after = saved_positions()) eq $before;
}
is($after, $before, 'an idle two-way link saves nothing');

configure($source, synchronous_standby_names => '"ddlgate rep"');
wait_until($source, 'SELECT sync_state FROM pg_stat_replication', 'sync');
$source->psql('postgres', 'CREATE TABLE elsewhere ()',
	timeout => $PostgreSQL::Test::Utils::timeout_default, timed_out => \my $hung);
ok(!$hung, 'but answers a commit that waits for it, though the commit sends nothing');

done_testing;
