# Equal bounds can hold other rows on the target, since an enum hashes by its OIDs.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;", replicat => "DDL INCLUDE ALL\nMAP *.*, TARGET *.*;");

sub hash_partitions
{
	my ($table) = @_;

	return join q{},
	  map { "CREATE TABLE ${table}_$_ PARTITION OF $table FOR VALUES WITH (MODULUS 3, REMAINDER $_);" } 0 .. 2;
}

my $LABELS = join ', ', map { "'r$_'" } 1 .. 40;
my $FILL = 'INSERT INTO sale SELECT n, 1 + n %% 2, (enum_range(NULL::region))[1 + n %% 40], n FROM generate_series(%d, %d) n;';

$pair->target('SELECT lo_unlink(lo_create(0)) FROM generate_series(1, 1000)');
$pair->source(<<"SQL" . hash_partitions('jan') . hash_partitions('feb') . hash_partitions('loose'));
CREATE TYPE region AS ENUM ($LABELS);
CREATE TABLE sale (id int, month int, r region, n int, PRIMARY KEY (id, month, r)) PARTITION BY LIST (month);
CREATE TABLE jan PARTITION OF sale FOR VALUES IN (1) PARTITION BY HASH (r);
CREATE TABLE feb PARTITION OF sale FOR VALUES IN (2) PARTITION BY HASH (r);
CREATE TABLE loose (id int, r region, n int) PARTITION BY HASH (r);
SQL
$pair->source(sprintf $FILL, 1, 200);
$pair->agree('sale', 'inserts are routed');
my $PLACED = 'SELECT array_agg(id ORDER BY id) FROM jan_0';
isnt($pair->rows($PLACED), $pair->source($PLACED), 'to other partitions');

$pair->source(<<'SQL');
UPDATE sale SET n = -n WHERE id % 5 = 0;
UPDATE sale SET r = 'r7', month = 1 WHERE id % 11 = 0;
DELETE FROM sale WHERE id % 7 = 0;
SQL
$pair->agree('sale', 'and so are updates and deletes');

$pair->rows('DELETE FROM ddlgate.rerouted_table');
$pair->source('UPDATE sale SET n = 0 WHERE month = 1; DELETE FROM sale WHERE id < 100');
$pair->agree('sale', 'also of rows that something else put there');

$pair->source('ALTER TABLE sale ADD token float8 DEFAULT random()');
$pair->agree('sale', 'a rewrite');

$pair->rows(q{SELECT ddlgate.reload_table('rep', 'public.sale')});
$pair->agree('sale', 'a reload');
$pair->rows(q{SELECT ddlgate.reload_table('rep', 'public.jan_0')});
$pair->agree('sale', 'and one of a single partition');

$pair->source('TRUNCATE jan; DROP TABLE feb; INSERT INTO sale SELECT 1, 1, unnest(enum_range(NULL::region))');
$pair->agree('sale', 'such partitions can be truncated or dropped all together');

$pair->abends('TRUNCATE jan_0', qr/partition of table public.jan cannot be truncated alone/, 'but not one of them');
$pair->skip_transaction;
for my $statement ('ALTER TABLE jan DETACH PARTITION jan_1', 'DROP TABLE jan_2')
{
	$pair->abends($statement, qr/cannot be dropped or detached alone/, "nor: $statement");
	$pair->skip_transaction;
}
$pair->target_is('SELECT count(*) FROM jan', 40, 'so no row is lost');
$pair->source('TRUNCATE jan; DROP TABLE jan_0');
$pair->target_is(q{SELECT to_regclass('jan_0') IS NULL}, 't', 'once all are emptied, one may go');

$pair->source(join(q{}, map { "ALTER TABLE loose_$_ ADD PRIMARY KEY (id);" } 0 .. 2) . <<'SQL');
INSERT INTO loose SELECT n, (enum_range(NULL::region))[n], 0 FROM generate_series(1, 40) n;
UPDATE loose SET n = id;
DELETE FROM loose WHERE id % 3 = 0;
SQL
$pair->agree('loose', 'a key that lacks the partition key is looked for in each partition');

$pair->source('ALTER TABLE loose_1 SET UNLOGGED');
$pair->abends('ALTER TABLE loose_1 SET LOGGED', qr/partition of table public.loose cannot be/, 'one partition cannot be refilled');
$pair->skip_transaction;

$pair->source(<<'SQL');
CREATE TABLE whole (r region) PARTITION BY HASH (r);
CREATE TABLE part (r region);
INSERT INTO part SELECT r FROM unnest(enum_range(NULL::region)) r WHERE satisfies_hash_partition('whole'::regclass, 2, 0, r);
SQL
$pair->abends('ALTER TABLE whole ATTACH PARTITION part FOR VALUES WITH (MODULUS 2, REMAINDER 0)',
	qr/partition constraint of relation "part" is violated/, 'nor a filled one attached');
$pair->skip_transaction;

$pair->rows(q{SELECT ddlgate.stop_replicat('rep'); DELETE FROM ddlgate.rerouted_table});
$pair->resume;
$pair->abends('ALTER TABLE loose DETACH PARTITION loose_0 CONCURRENTLY',
	qr/cannot be dropped or detached alone/, 'nor a concurrent detach, even if the rows came before the replicat');
$pair->skip_transaction;
like(wait_for_abend($pair->{target}), qr/cannot be dropped or detached alone/, 'in its second step either');
is($pair->target('SELECT count(*) FROM loose'), 27, 'so no row is lost there');

done_testing;
