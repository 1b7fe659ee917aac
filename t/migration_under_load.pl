# A migration runs while pgbench writes, with no pause in the writes.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pgbench;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

replicate($source, $target);
system_or_bail('pgbench', '--initialize', '--quiet', $source->connstr('app'));

my @migration = (
	q{ALTER TABLE pgbench_accounts ADD COLUMN opened timestamptz DEFAULT now()},
	q{ALTER TABLE pgbench_tellers ADD COLUMN badge uuid DEFAULT gen_random_uuid()},
	q{ALTER TABLE pgbench_branches RENAME COLUMN filler TO remark},
	q{ALTER TABLE pgbench_history DROP COLUMN filler},
	q{BEGIN;
	  ALTER TABLE pgbench_history RENAME TO ledger;
	  CREATE VIEW pgbench_history AS SELECT * FROM ledger;
	  COMMIT},
	q{CREATE INDEX CONCURRENTLY ledger_by_account ON ledger (aid)},
	q{CREATE ROLE auditor; GRANT SELECT ON ledger, pgbench_history TO auditor},
	q{BEGIN;
	  ALTER TABLE ledger ADD COLUMN checked boolean NOT NULL DEFAULT false;
	  SAVEPOINT second_thoughts;
	  ALTER TABLE ledger DROP COLUMN delta CASCADE;
	  DELETE FROM ledger;
	  ROLLBACK TO second_thoughts;
	  UPDATE ledger SET checked = true WHERE aid % 2 = 0;
	  COMMIT});

sub wait_for_writes
{
	my $before = sql($source, 'SELECT count(*) FROM pgbench_history');

	return wait_until($source, "SELECT count(*) > $before + 20 FROM pgbench_history");
}

my $writers = DdlGate::Pgbench->start($source, '--client=3', '--rate=500');
for my $step (@migration)
{
	wait_for_writes();
	sql($source, $step);
}
wait_for_writes();

my ($succeeded, $output) = $writers->stop;
ok($succeeded, 'no write failed') or diag $output;
same_ok($source, $target, 'the target has followed');

my ($transactions) = $output =~ /actually processed: (\d+)/;
is(sql($target, 'SELECT count(*) FROM ledger'), $transactions, 'each transaction arrived once');

done_testing;
