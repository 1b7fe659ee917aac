# A large row travels in pieces, and one that cannot be sent wedges no slot.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;", replicat => "DDL INCLUDE ALL\nMAP *.*, TARGET *.*;");

$pair->source(<<'SQL');
CREATE TABLE t (id int PRIMARY KEY, body text, numbers numeric[]);
INSERT INTO t SELECT 1, string_agg(n::text, ' ') FROM generate_series(1, 500000) n;
BEGIN;
CREATE INDEX ON t (id);
INSERT INTO t SELECT n, repeat(n::text, 1048570 + n) FROM generate_series(2, 9) n;
ALTER TABLE t ADD r float8 DEFAULT random();
COMMIT;
SQL
$pair->agree('(SELECT id, md5(body), r FROM t)', 'alone, behind a statement, and in a rewrite');

# Each of these numbers takes a few bytes to store, and 128 kB to write.
my $TOO_LONG = q{array_fill('1e131071'::numeric, ARRAY[8300])};

my $error = $pair->abends("INSERT INTO t VALUES (10, 'lost'), (11, NULL); UPDATE t SET numbers = $TOO_LONG WHERE id = 11",
	qr/could not send the row: column "numbers"/, 'a value whose text passes 1 GB abends');
like($error, qr/UPDATE of public.t, key \(id\)=\(11\)/, 'with its table and key');
$pair->skip_transaction;
$pair->source('DELETE FROM t WHERE id <> 10');
$pair->target_is('SELECT id FROM t', '10', 'skip_transaction passes it');

done_testing;
