# A value means what its type means when its transaction commits, whatever was altered meanwhile.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = (new_server('source'), new_server('target'));

replicate($source, $target);
sql($source, <<'SQL');
CREATE TYPE mood AS ENUM ('a', 'b');
CREATE DOMAIN feeling AS mood;
CREATE TYPE moods AS RANGE (subtype = mood);
CREATE TYPE inside AS (first int, m feeling, last text);
CREATE TYPE outside AS (items inside[]);
CREATE TABLE blue ();
CREATE TABLE green ();
CREATE TABLE t (n int, m mood, ms feeling[], r moods_multirange, o outside, c regclass, cs regclass[]);
CREATE FUNCTION add(n int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE $q$INSERT INTO t SELECT $1, 'a', '{a,b}', moods_multirange(moods('a', 'a', '[]')),
		ROW(ARRAY[jsonb_populate_record(NULL::inside, '{"first": 1, "m": "a", "last": "z"}')])::outside,
		'blue', '{blue,green}'$q$ USING n;
END $$;
SQL

my $writer = $source->background_psql('app');
$writer->query_safe('SET client_min_messages = warning');
my $LABELS = join q{}, map { "ALTER TYPE mood RENAME VALUE $_;" } q{'a' TO 'c'}, q{'b' TO 'a'}, q{'c' TO 'b'};

# $meanwhile commits between the two halves of one transaction.
sub overlap
{
	my ($before, $meanwhile, $after) = @_;

	$writer->query_safe("BEGIN; $before");
	sql($source, $meanwhile);
	$writer->query_safe("$after; COMMIT");
	return;
}

overlap('SELECT add(1)', $LABELS, 'SELECT add(2)');
sql($source, 'SELECT add(3)');
same_ok($source, $target, 'labels that were swapped, at any depth');
is(sql($target, 'SELECT n, m FROM t ORDER BY n'), "1|b\n2|a\n3|a", 'the first row has the new label');

overlap('UPDATE t SET n = -n', 'ALTER TYPE inside DROP ATTRIBUTE first, ADD ATTRIBUTE more int', 'SELECT add(4)');
same_ok($source, $target, 'attributes that were dropped and added, in old rows too');

overlap('SELECT add(5)',
	'ALTER TABLE blue RENAME TO spare; ALTER TABLE green RENAME TO blue; ALTER TABLE spare RENAME TO green',
	'SELECT');
same_ok($source, $target, 'tables that a regclass names');

overlap('SELECT add(6)', $LABELS, "SELECT add(7); SAVEPOINT s; $LABELS SELECT add(8)");
same_ok($source, $target, "the transaction's own renames count from where it made them");

overlap(q{ALTER TABLE blue ADD n int DEFAULT length('ab')}, $LABELS, 'SELECT');
same_ok($source, $target, 'a statement that holds no renamed label goes on');

sql($source, <<'SQL');
CREATE TYPE pair AS (a int, b int);
CREATE DOMAIN pairs AS pair[];
CREATE FUNCTION some_pair() RETURNS pair STABLE LANGUAGE plpgsql AS $$BEGIN RETURN (1, 2); END$$;
CREATE FUNCTION some_mood() RETURNS mood STABLE LANGUAGE plpgsql AS $$BEGIN RETURN enum_first(NULL::mood); END$$;
CREATE FUNCTION is_odd(pair) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN true; END$$;
CREATE TABLE u AS SELECT 1 AS n, NULL::pair AS p, NULL::pairs AS ps;
CREATE TABLE v (p pair);
CREATE DOMAIN plain AS int DEFAULT 1;
CREATE DOMAIN checked AS int DEFAULT 2 CHECK (VALUE > 0);
CREATE DOMAIN bare AS int;
SQL
my $ATTRIBUTES = 'ALTER TYPE pair DROP ATTRIBUTE a, ADD ATTRIBUTE c int; ALTER TYPE pair RENAME ATTRIBUTE b TO a;
	ALTER TYPE pair RENAME ATTRIBUTE c TO b';

overlap(q{ALTER TABLE v ADD n int DEFAULT 1 CHECK (n IN (1, 2)); INSERT INTO v VALUES ('(1,2)')}, $ATTRIBUTES, 'SELECT');
overlap(q{ALTER TABLE t ALTER o SET DEFAULT ROW(NULL)}, $ATTRIBUTES, 'SELECT');
same_ok($source, $target, 'so does one that spells out no value of an altered type');

overlap('ALTER TABLE u ADD d1 plain, ADD d2 bare; ALTER TABLE v ADD d1 checked, ADD d2 plain, ADD d3 bare',
	join(q{}, map { "ALTER DOMAIN $_ SET DEFAULT 9;" } qw(plain checked bare)), 'SELECT');
same_ok($source, $target, "old rows get the default that a new column's domain had");

# The newest minor releases lock a composite type for some statements, which rules out the race.
sub locks_pair
{
	my ($statement) = @_;

	return sql($source, "BEGIN; $statement; SELECT count(*) FROM pg_locks
		WHERE relation = 'pair'::regclass AND pid = pg_backend_pid(); ROLLBACK");
}

my $UNDO = q{ALTER TABLE blue ALTER n SET DEFAULT length('ab');
	ALTER TABLE u DROP IF EXISTS x, DROP CONSTRAINT IF EXISTS u_ps_check, ALTER p DROP DEFAULT, ALTER ps DROP DEFAULT};
my $ALTERED = qr/composite type "pair" was altered/;
my $RENAMED = qr/enum label "[ab]" was renamed/;
for my $case (
	[ q{ADD x mood[] DEFAULT '{a}'},                   $LABELS,     $RENAMED ],
	[ 'ADD x mood DEFAULT some_mood()',                $LABELS,     $RENAMED ],
	[ 'ALTER p SET DEFAULT (1, 2)',                    $ATTRIBUTES, $ALTERED ],
	[ q{ALTER ps SET DEFAULT '{"(1,2)"}'},             $ATTRIBUTES, $ALTERED ],
	[ 'ADD CHECK ((ps[1]).a > 0) NOT VALID',           $ATTRIBUTES, $ALTERED ],
	[ q{ALTER n SET DEFAULT is_odd('(1,2)')::int},     $ATTRIBUTES, $ALTERED ],
	[ 'ADD x pair DEFAULT some_pair()',                $ATTRIBUTES, $ALTERED ],
	[ 'ALTER ps SET DEFAULT ARRAY[ROW(1, 2)::pair]', 'ALTER TYPE pair ADD ATTRIBUTE c int', $ALTERED ])
{
	my ($command, $meanwhile, $pattern) = @{$case};
	my $table = $command =~ /is_odd/ ? 'blue' : 'u';

	next if locks_pair("ALTER TABLE $table $command");

	# The transaction undoes it, so that skipping that leaves the two ends equal.
	overlap("ALTER TABLE $table $command", $meanwhile, $UNDO);
	like(wait_for_abend($target), $pattern, "a statement that could mean something else abends: $command");
	sql($target, q{SELECT ddlgate.skip_transaction('rep')});
	sync($target);
}
same_ok($source, $target, 'and the stream goes on once it is skipped');

$writer->quit;
done_testing;
