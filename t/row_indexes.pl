# Updates that cannot stay on their page: each index gets its entry, and unique ones still refuse.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new;

$pair->both(<<'SQL');
CREATE TABLE t (id int PRIMARY KEY, code text, part numeric, n bigint, at timestamptz, label char(3));
CREATE INDEX ON t (n) INCLUDE (at);
SQL
$pair->target(<<'SQL');
CREATE EXTENSION amcheck;
CREATE UNIQUE INDEX by_code ON t (code) INCLUDE (n);
CREATE UNIQUE INDEX by_part ON t (part, label) NULLS NOT DISTINCT;
SQL
$pair->source(<<'SQL');
INSERT INTO t SELECT i, i, i, -i, '2000-01-01Z'::timestamptz - i * interval '1 day', 'a' FROM generate_series(1, 2000) i;
UPDATE t SET n = n * 4000000000;
BEGIN;
UPDATE t SET n = n + 1, at = 'infinity' WHERE id % 2 = 0;
UPDATE t SET n = n + 1, code = code || 'x', label = 'b' WHERE id % 3 = 0;
UPDATE t SET n = NULL, code = NULL, part = part * 1.0, at = '-infinity' WHERE id % 5 = 0;
UPDATE t SET id = -id WHERE id > 1900;
COMMIT;
UPDATE t SET part = NULL WHERE id = 1;
SQL
$pair->agree('t', 'keys that stay and keys that change');
$pair->target_is(q{SELECT count(bt_index_check(indexrelid, true)) FROM pg_index WHERE indrelid = 't'::regclass}, 4, 'every index has every row');
like(sql_error($pair->{target}, q{INSERT INTO t VALUES (2)}), qr/t_pkey/, 'a key that stayed is still taken');

for my $case (
	[ q{code = '2' WHERE id = 4},   'by_code', 'another value' ],
	[ q{code = '2' WHERE id = 10},  'by_code', 'a value in place of null' ],
	[ 'part = NULL WHERE id = 7',   'by_part', 'null in place of a value' ],
	[ 'part = 2.00 WHERE id = 8',   'by_part', 'an equal value that is spelt otherwise' ])
{
	my ($change, $index, $name) = @{$case};

	$pair->abends("UPDATE t SET $change", qr/unique constraint "$index"/, "$name can clash");
	$pair->skip_transaction;
}

done_testing;
