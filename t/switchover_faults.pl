# Whatever cuts a switchover short, one end takes writes, and the same call finishes it.
use strict;
use warnings;

use DdlGate;
use DdlGate::Switchover qw(switchover_call takes_writes start_writer);
use DdlGate::Verify     qw(finds_ok);
use Test::More;

my ($old, $new) = map { new_server($_) } qw(old new);

sql($old, 'CREATE TABLE ledger (id serial PRIMARY KEY); CREATE UNLOGGED TABLE cache AS SELECT 1 AS id');
replicate($old, $new, initial_load => 'all');
sync($new);

my $writer = $old->background_psql('app');
$writer->query_safe('BEGIN; DELETE FROM ledger');
like(sql_error($new, switchover_call($old, $new, q{timeout => '1 s'})),
	qr/timeout while waiting for the source's transactions.*those of process \d+.*was undone/s, 'an open writer makes it time out');
$writer->quit;
my $LEFT = 'SELECT count(*), (SELECT count(*) FROM pg_replication_slots), (SELECT count(*) FROM ddlgate.fence) FROM ddlgate.process';
is(sql($old, $LEFT) . q{ } . sql($new, $LEFT), '1|1|0 1|0|0', 'and nothing is left of it');

# A trigger on one of ddlgate's tables stops the call at a step, for as long as a lock is held.
sql($_, <<'SQL') for $old, $new;
SET ddlgate.capture = off;
CREATE FUNCTION ddlgate.gate() RETURNS trigger LANGUAGE plpgsql AS
	'BEGIN PERFORM pg_advisory_xact_lock_shared(TG_ARGV[0]::int); RETURN NULL; END';
CREATE TRIGGER gate1 AFTER INSERT ON ddlgate.handover EXECUTE FUNCTION ddlgate.gate(1);
CREATE TRIGGER gate2 AFTER INSERT ON ddlgate.replicat EXECUTE FUNCTION ddlgate.gate(2);
CREATE TRIGGER gate3 AFTER UPDATE ON ddlgate.handover EXECUTE FUNCTION ddlgate.gate(3);
CREATE TRIGGER gate4 AFTER INSERT ON ddlgate.fence EXECUTE FUNCTION ddlgate.gate(4);
CREATE TRIGGER gate5 AFTER DELETE ON ddlgate.fence EXECUTE FUNCTION ddlgate.gate(5);
CREATE TRIGGER gate6 AFTER DELETE ON ddlgate.replicat EXECUTE FUNCTION ddlgate.gate(6);
SQL

# Each has its gate, whether that is on the source, and whether the switchover has taken effect by then.
my @steps = (
	[ 'making the extract',     1, 0, 0 ],
	[ 'adding the way back',    2, 1, 0 ],
	[ 'holding the writers up', 3, 0, 0 ],
	[ 'fencing the source',     4, 1, 0 ],
	[ 'lifting the fence here', 5, 0, 1 ],
	[ 'dropping the replicat',  6, 0, 1 ]);
my %faults = (
	'a cancel'              => sub { sql($new, 'SELECT pg_cancel_backend(pid) FROM ddlgate.verify_progress') },
	'a crash of the target' => sub { $new->stop('immediate'); $new->start },
	'a crash of the source' => sub { $old->stop('immediate'); $old->start });

sql($new, switchover_call($old, $new));
($old, $new) = ($new, $old);
my $stop = start_writer($old, $new);

for my $step (@steps)
{
	my ($where, $gate, $on_source, $took_effect) = @{$step};

	for my $fault (sort keys %faults)
	{
		my $gated  = $on_source ? $old : $new;
		my $keeper = $gated->background_psql('app');
		my $caller = $new->background_psql('app', on_error_stop => 0);
		my $call   = switchover_call($old, $new);

		$keeper->query_safe("SELECT pg_advisory_lock($gate)");
		$caller->query_until(qr/sent/, "\\echo sent\n$call;\n");
		wait_until($gated, "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND objid = $gate AND NOT granted");
		$faults{$fault}->();
		$keeper->{run}->kill_kill;
		wait_until($new, 'SELECT count(*) FROM ddlgate.verify_progress', 0);
		$caller->{run}->kill_kill;

		# With the gate open, a call that the fault did not reach goes on to its end.
		my $is_over = sql($old, 'SELECT count(*) FROM ddlgate.fence');
		ok($is_over >= $took_effect, "$fault while $where: what took effect stays");
		wait_until($new, 'SELECT count(*) FROM ddlgate.fence', 0) if $is_over;
		is(takes_writes($old) + takes_writes($new), 1, 'one end takes writes');
		sql($new, $call);
		is(sql($old, $LEFT) . q{ } . sql($new, $LEFT), '2|0|1 1|1|0', 'the same call finishes it');
		($old, $new) = ($new, $old);
	}
}

my @ids = $stop->();
finds_ok($new, q{}, 'the ends are equal');
is(sql($new, 'SELECT count(*) FROM ledger WHERE id = ANY (' . quote_literal('{' . join(',', @ids) . '}') . ')'),
	scalar @ids, 'each acknowledged write is there');

done_testing();
