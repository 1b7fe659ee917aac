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

overlap(q{ALTER TABLE blue ADD ms mood[] DEFAULT '{a}'}, $LABELS, 'SELECT');
like(wait_for_abend($target), qr/enum label "a" was renamed/, 'one that holds one abends');

$writer->quit;
done_testing;
