# A connection that is slow, silent, corrupt or lost never loses or repeats a change.
use strict;
use warnings;

use DdlGate;
use DdlGate::Relay;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $source = new_server('source');
my $target = new_server('target', conf => "wal_writer_delay = 10s\nbgwriter_lru_maxpages = 0");
my $relay  = DdlGate::Relay->new($source);
my $START  = q{SELECT ddlgate.start_replicat('rep')};
my $WORKER = q{(SELECT pid FROM ddlgate.status WHERE name = 'rep')};

sub configure
{
	my ($node, $setting, $value) = @_;

	sql($node, "ALTER SYSTEM SET $setting = $value; SELECT pg_reload_conf()");
	return;
}

replicate($source, $target, conninfo => conninfo($source) . $relay->detour);
sql($source, 'CREATE TABLE t (n int)');
sync($target);

for my $case (
	[ version   => qr/stream version 99 is not supported/ ],
	[ truncated => qr/stream is corrupt: a message ends too soon/ ],
	[ garbled   => qr/stream is corrupt/ ])
{
	$relay->behave($case->[0]);
	sql($source, 'INSERT INTO t VALUES (1)');
	like(wait_for_abend($target), $case->[1], "a stream with bad batches abends: $case->[0]");
	$relay->behave('well');
	sql($target, $START);
	sync($target);
}
same_ok($source, $target, 'and nothing is lost');

# The old walsender never hears that its connection is over, and still holds the slot.
configure($target, wal_receiver_timeout => q{'500ms'});
$relay->behave('silent');
sql($source, 'INSERT INTO t VALUES (2)');
eventually_is($target, q{SELECT state, substring(last_error, 'has not answered') FROM ddlgate.status},
	'retrying|has not answered', 'a silent network is noticed');
configure($target, wal_receiver_timeout => 'DEFAULT');
$relay->behave('well');
same_ok($source, $target, 'and the replicat recovers without waiting for wal_sender_timeout');
sql($target, 'SELECT ddlgate.alter_replicat($$rep$$, ' . quote_literal(conninfo($source)) . ')');
sync($target);

# The statement waits until the source has hung up, with most of its transaction yet to be applied.
configure($source, wal_sender_timeout => q{'1s'});
sql($target, <<'SQL');
CREATE SEQUENCE runs;
CREATE FUNCTION count_run() RETURNS event_trigger LANGUAGE plpgsql
	AS 'BEGIN PERFORM nextval($$public.runs$$); END';
CREATE EVENT TRIGGER count_run ON ddl_command_end EXECUTE FUNCTION count_run();
ALTER EVENT TRIGGER count_run ENABLE REPLICA;
BEGIN; LOCK t; PREPARE TRANSACTION 'holder';
SQL
sql($source, 'BEGIN; CREATE INDEX ON t (n); INSERT INTO t SELECT generate_series(1, 100000); END');
wait_until($target, "SELECT wait_event_type FROM pg_stat_activity WHERE pid = $WORKER", 'Lock');
wait_until($source, 'SELECT NOT active FROM pg_replication_slots');
configure($source, wal_sender_timeout => 'DEFAULT');
sql($target, q{COMMIT PREPARED 'holder'});
sync($target);
is(sql($target, q{SELECT nextval('runs') - 1}), 1, 'DDL that outlasts wal_sender_timeout runs once');
sql($target, 'DROP SEQUENCE runs; DROP FUNCTION count_run CASCADE');
same_ok($source, $target, 'with the rows that follow it');

# The target's WAL writer is all but off, so only the replicat can have flushed this commit.
my $end = sql($source, 'INSERT INTO t VALUES (3); SELECT pg_current_wal_insert_lsn()');
wait_until($source, "SELECT confirmed_flush_lsn >= '$end' FROM pg_replication_slots");
$target->stop('immediate');
$target->start;
same_ok($source, $target, 'what was acknowledged survives a crash of the target');

# A crash forgets progress over an idle stream, so the slot is then rightly ahead of the origin.
sql($source, q{SELECT pg_logical_emit_message(true, 'filler', '')});
sync($target);
$target->stop('immediate');
sql($source, 'ALTER ROLE ddlgate_login NOREPLICATION', 'postgres');
$target->start;
wait_for_abend($target);
sql($source, 'ALTER ROLE ddlgate_login REPLICATION', 'postgres');
sql($target, $START);
same_ok($source, $target, 'a slot that ran ahead while idle is accepted after a crash');

my $offset = -s $target->logfile;
$source->stop;
$target->wait_for_log(qr/again in 800 ms/, $offset);
my @delays = slurp_file($target->logfile, $offset) =~ /will try again in (\d+) ms/g;
is("@delays[0 .. 3]", '100 200 400 800', 'retries back off');
$source->start;
sql($source, 'INSERT INTO t VALUES (4)');
same_ok($source, $target, 'until the source is back');

done_testing;
