# Work that overlaps a rename or a detach on the source arrives where it belongs when it commits.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target', conf => "ddlgate.sequence_poll_interval = '1h'");
my $SWAP   = 'ALTER SCHEMA blue RENAME TO spare; ALTER SCHEMA green RENAME TO blue;'
  . 'ALTER SCHEMA spare RENAME TO green;';

replicate($source, $target);
sql($source, <<"SQL") for qw(blue green);
CREATE SCHEMA $_;
CREATE TABLE $_.t (id int PRIMARY KEY);
SQL

my $writer = $source->background_psql('app');

# $meanwhile commits between the two halves of one transaction.
sub overlap
{
	my ($before, $meanwhile, $after) = @_;

	$writer->query_safe("BEGIN; $before");
	sql($source, $meanwhile);
	$writer->query_safe("$after; COMMIT");
	return;
}

overlap('CREATE TEMP TABLE scratch (); INSERT INTO blue.t VALUES (1)', $SWAP, 'INSERT INTO blue.t VALUES (2)');
same_ok($source, $target, 'rows of a transaction that changes catalogs follow a swap of schemas');

overlap('INSERT INTO blue.t VALUES (3)', $SWAP, <<'SQL');
SAVEPOINT undone;
ALTER TABLE green.t RENAME TO never;
ROLLBACK TO undone;
INSERT INTO green.t VALUES (4);
SAVEPOINT kept;
ALTER SCHEMA green RENAME TO red;
INSERT INTO red.t VALUES (5);
RELEASE kept;
ALTER TABLE red.t RENAME TO u;
INSERT INTO red.u VALUES (6)
SQL
same_ok($source, $target, 'and its own renames hold from where it made them');

sql($source, 'ALTER SCHEMA red RENAME TO green; ALTER TABLE green.u RENAME TO t');
overlap('CREATE TABLE apart (id int PRIMARY KEY); ALTER TABLE blue.t ADD c int', $SWAP, 'ALTER TABLE green.t ADD d int');
like(wait_for_abend($target), qr/schema "blue" was renamed.*ADD c int/s,
	'a statement whose schema was swapped before it committed abends');
sql($target, q{ALTER TABLE green.t ADD c int; SELECT ddlgate.skip_ddl('rep')});
same_ok($source, $target, 'and no other statement of its transaction does');

overlap('INSERT INTO blue.t VALUES (7)', 'CREATE TABLE fresh AS SELECT 1 AS n', 'SELECT');
sql($source, 'INSERT INTO fresh VALUES (2)');
same_ok($source, $target, 'a table that an older transaction cannot see is not taken for dropped');

sql($source, <<'SQL');
CREATE TABLE log (day int PRIMARY KEY) PARTITION BY LIST (day);
CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
SELECT ddlgate.set_params('ext', 'DDL INCLUDE ALL
	TABLE public.log; SEQUENCE *.*;');
SQL
$writer->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE log');
my $detach = $source->background_psql('app');
$detach->query_until(qr/begun/, "\\echo begun\nALTER TABLE log DETACH PARTITION log_1 CONCURRENTLY;\n");
wait_until($source, 'SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = $$log_1$$::regclass');
$writer->query_safe('INSERT INTO log VALUES (1); COMMIT');
$detach->query_safe('SELECT');
$detach->quit;
same_ok($source, $target, 'a partition follows its parent until its detach is complete');

# The wrapper holds a poll between its reading of the values and its taking of a position.
sql($source, <<'SQL');
CREATE SEQUENCE early;
SET ddlgate.capture = off;
ALTER FUNCTION ddlgate.sync_point RENAME TO unheld_point;
CREATE FUNCTION ddlgate.sync_point() RETURNS pg_lsn LANGUAGE sql
	AS 'SELECT pg_advisory_xact_lock_shared(1); SELECT ddlgate.unheld_point()';
SQL
sync($target);
$writer->query_safe(q{SELECT setval('early', 70), pg_advisory_lock(1)});
my $waiter = $target->background_psql('app');
$waiter->query_until(qr/begun/, "\\echo begun\nCALL ddlgate.wait_for_sync('rep');\n");
wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
sql($source, 'ALTER SEQUENCE early RENAME TO late');
$writer->quit;
is($waiter->query_safe('SELECT last_value FROM late'), 70, 'a sequence renamed during a poll is not missed');
$waiter->quit;

my ($holding, $waiting) = map { $source->background_psql('app') } 1, 2;
sql($source, 'CREATE TABLE public.keyed (id int PRIMARY KEY)');
$holding->query_safe('BEGIN; ALTER INDEX public.keyed_pkey RENAME TO meanwhile');
$waiting->query_until(qr/begun/, "\\echo begun\nALTER TABLE public.keyed RENAME CONSTRAINT keyed_pkey TO at_last;\n");
wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
$holding->query_safe('COMMIT');
$waiting->quit;
sync($target);
is(sql($target, q{SELECT conname FROM pg_constraint WHERE conrelid = 'public.keyed'::regclass AND contype = 'p'}),
	'at_last', 'a key is renamed while its rename waits');

$waiting = $source->background_psql('app', on_error_stop => 0);
$holding->query_safe('BEGIN; ALTER INDEX public.at_last RENAME TO again');
$waiting->query_until(qr/begun/, "\\echo begun\nALTER TABLE public.keyed DROP CONSTRAINT IF EXISTS at_last;\n");
wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
$holding->query_safe('COMMIT');
like(scalar $waiting->query('\\echo :LAST_ERROR_MESSAGE'), qr/renamed to "again" while/, 'a drop of a key renamed meanwhile is refused');
$waiting->quit;

sql($source, q{SELECT ddlgate.set_params('ext', 'DDL INCLUDE ALL; TABLE *.*;')});

# The statement has its table, and waits for a child, when the schema's name goes or changes hands.
sql($source, "CREATE SCHEMA $_; CREATE TABLE $_.top (n int); CREATE TABLE $_.heir () INHERITS ($_.top); INSERT INTO $_.heir VALUES (1)")
  for qw(one two);
my $EXCHANGE = 'ALTER SCHEMA one RENAME TO held; ALTER SCHEMA two RENAME TO one; ALTER SCHEMA held RENAME TO two';
for my $change ('ALTER n TYPE bigint USING random() * 100', 'ADD r float DEFAULT random()', 'ADD s timestamptz DEFAULT now()')
{
	for my $renames ([ 'ALTER SCHEMA one RENAME TO gone', 'ALTER SCHEMA gone RENAME TO one' ], [ $EXCHANGE, $EXCHANGE ])
	{
		$waiting = $source->background_psql('app', on_error_stop => 0);
		$holding->query_safe('BEGIN; LOCK one.heir');
		$waiting->query_until(qr/begun/, "\\echo begun\nALTER TABLE one.top $change;\n");
		wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
		$holding->query_safe("$renames->[0]; COMMIT");
		like(
			scalar $waiting->query('\echo :LAST_ERROR_SQLSTATE :LAST_ERROR_MESSAGE'),
			qr/40001 the name "top" changed its meaning/,
			"$change is refused after $renames->[0]");
		$waiting->quit;
		sql($source, $renames->[1]);
	}
	sql($source, "ALTER TABLE one.top $change");
}
$holding->quit;
same_ok($source, $target, 'the refused statements arrive when they are run again');

done_testing;
