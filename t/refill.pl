# A statement that computes values for existing rows leaves the source's values on the target.
use strict;
use warnings;

use DdlGate qw(same_ok);
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;\nSEQUENCE *.*;");

$pair->source(<<~'SQL');
	CREATE TABLE audit (n serial PRIMARY KEY);
	CREATE FUNCTION draw() RETURNS int LANGUAGE sql
	AS 'INSERT INTO public.audit DEFAULT VALUES RETURNING (random() * 1e9)::int';
	CREATE TABLE parent (id int PRIMARY KEY, body text, spare int);
	ALTER TABLE parent ALTER body SET STORAGE EXTERNAL;
	CREATE TABLE child (parent bigint REFERENCES parent);
	INSERT INTO parent SELECT n, repeat(n::text, 3000), n FROM generate_series(1, 20) n;
	INSERT INTO child VALUES (1), (20);
	ALTER TABLE parent ADD CHECK (id > 5) NOT VALID;
	ALTER TABLE parent ADD ticket int DEFAULT draw() UNIQUE, DROP spare;
	ALTER TABLE parent ALTER id TYPE bigint USING id + 0 * draw();

	CREATE TABLE tree (id int, note text) PARTITION BY HASH (id);
	CREATE TABLE tree_0 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE tree_1 PARTITION OF tree FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO tree SELECT n % 4 FROM generate_series(1, 10) n;
	ALTER TABLE tree ADD luck float8 DEFAULT random();

	CREATE UNLOGGED TABLE draft (id int PRIMARY KEY);
	INSERT INTO draft VALUES (1), (2);
	ALTER TABLE draft SET LOGGED;
	ALTER TABLE draft SET UNLOGGED;
	UPDATE draft SET id = id + 10;
	ALTER TABLE draft SET LOGGED;
	SQL
same_ok($pair->{source}, $pair->{target}, 'plain copies, with side effects that happen once');
$pair->target_is('SELECT inserts FROM ddlgate.stats', 20 + 2 + 40 + 10, 'refilled rows are not counted');

$pair->source(<<~'SQL');
	CREATE TABLE noted (id int PRIMARY KEY, n int);
	CREATE TABLE bare (n int);
	INSERT INTO noted VALUES (1, 1), (2, 2);
	INSERT INTO bare VALUES (1), (1), (2);
	SQL
$pair->rows(<<~'SQL');
	ALTER TABLE noted ADD remark text;
	UPDATE noted SET remark = 'on ' || id, n = -n;
	INSERT INTO bare VALUES (99);
	SQL
$pair->source(<<~'SQL');
	ALTER TABLE noted ADD luck float8 DEFAULT random();
	ALTER TABLE bare ADD token uuid PRIMARY KEY DEFAULT gen_random_uuid();
	SQL
$pair->agree('(SELECT id, luck FROM noted)', 'a table with a column of its own gets the values');
$pair->target_is('SELECT n, remark FROM noted ORDER BY id', '-1|on 1 -2|on 2', 'and loses nothing');
$pair->agree('(SELECT * FROM bare WHERE n < 99)', 'so does one with rows of its own, twins and a new key');
$pair->target_is('SELECT count(token) FROM bare WHERE n = 99', 1, 'which computes theirs');
$pair->source(<<~'SQL');
	UPDATE noted SET n = 1 WHERE id = 1;
	INSERT INTO noted VALUES (0, 0);
	SQL
$pair->rows('UPDATE noted SET remark = remark WHERE id = 2');
$pair->source('ALTER TABLE noted ADD place serial UNIQUE');
$pair->agree('(SELECT id, place FROM noted)', 'a unique value that the target had given to another row');
$pair->target_is('SET enable_seqscan = off; SELECT id FROM noted WHERE place = 1', 2, 'is found by its index');
$pair->source('DELETE FROM noted WHERE id = 0; ALTER TABLE noted DROP place');

$pair->abends(
	'ALTER TABLE noted ALTER id TYPE bigint USING id + (random() * 1e12)::bigint',
	qr/changes column "id", by which its rows would be matched/,
	'rows are not matched by a key that was computed');
$pair->resume('ALTER TABLE noted DROP remark');
$pair->agree('noted', 'once it is a plain copy, they need not be');

$pair->source('CREATE TABLE split (id int PRIMARY KEY); INSERT INTO split VALUES (1), (20)');
$pair->rows(<<~'SQL');
	DROP TABLE split;
	CREATE TABLE split (id int PRIMARY KEY) PARTITION BY RANGE (id);
	CREATE TABLE split_low PARTITION OF split FOR VALUES FROM (0) TO (10);
	CREATE TABLE split_high PARTITION OF split DEFAULT;
	INSERT INTO split VALUES (1), (20);
	ALTER TABLE noted ADD taken int;
	SQL
$pair->source('ALTER TABLE split ADD luck float8 DEFAULT random()');
$pair->agree('split', 'a target that alone is partitioned');

$pair->rules('DDLERROR DEFAULT IGNORE');
$pair->source(<<~'SQL');
	BEGIN;
	ALTER TABLE noted ADD taken int DEFAULT random() * 0 + 7;
	ALTER TABLE split ADD more float8 DEFAULT random();
	COMMIT;
	SQL
$pair->target_is('SELECT count(*), count(taken) FROM noted', '2|0', 'an ignored statement leaves the rows');
$pair->agree('split', 'and the next one is refilled');

done_testing();
