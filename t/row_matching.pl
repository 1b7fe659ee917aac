# An update or a delete finds the one row that the source changed.
use strict;
use warnings;

use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;");

$pair->source(<<~'SQL');
	CREATE TABLE mark (doc json, area box, weight numeric, span interval, level float8, note text);
	INSERT INTO mark VALUES
		('{"a":1}', '(1,1),(0,0)', 1.0,  '1 day',    0,    NULL),
		('{"a":1}', '(1,1),(0,0)', 1.0,  '1 day',    0,    NULL),
		('{"a":1}', '(6,6),(5,5)', 1.0,  '1 day',    0,    NULL),
		('{"a":1}', '(1,1),(0,0)', 1.00, '1 day',    0,    NULL),
		('{"a":1}', '(1,1),(0,0)', 1.0,  '24 hours', 0,    NULL),
		('{"a":1}', '(1,1),(0,0)', 1.0,  '1 day',    '-0', NULL);
	UPDATE mark SET note = 'area' WHERE area::text LIKE '(6%';
	UPDATE mark SET note = 'weight' WHERE weight::text = '1.00';
	UPDATE mark SET note = 'span' WHERE span::text = '24:00:00';
	UPDATE mark SET note = 'level' WHERE level::text = '-0';
	DELETE FROM mark WHERE ctid = '(0,1)';
	SQL
$pair->agree('mark', 'twins, nulls, types without equality and values that only compare equal');

$pair->source(<<~'SQL');
	CREATE TABLE tally (kind int, weight numeric);
	CREATE INDEX ON tally (kind, weight);
	INSERT INTO tally VALUES (1, 1.0), (1, 1.00), (NULL, 2), (NULL, 3);
	DELETE FROM tally WHERE weight::text = '1.00';
	UPDATE tally SET weight = 4 WHERE weight = 3;
	SQL
$pair->agree('tally', 'an index that is not unique only narrows the search');

$pair->source(<<~'SQL');
	CREATE TABLE heap AS SELECT n, n % 7 AS m FROM generate_series(1, 2000) n;
	BEGIN;
	UPDATE heap SET m = m + 1;
	UPDATE heap SET m = m + 1 WHERE n % 100 = 0;
	DO $$ BEGIN FOR i IN REVERSE 20..1 LOOP DELETE FROM heap WHERE n = i * 50; END LOOP; END $$;
	COMMIT;
	SQL
$pair->agree('heap', 'many changes without a key, in and against the order of the table');

$pair->source(<<~'SQL');
	CREATE TABLE counter (id int PRIMARY KEY, n int);
	INSERT INTO counter SELECT generate_series(1, 1000), 0;
	BEGIN;
	UPDATE counter SET n = id WHERE id % 10 > 1;
	DO $$ BEGIN FOR i IN 1..600 LOOP UPDATE counter SET n = n + i WHERE id = i % 3; END LOOP; END $$;
	UPDATE counter SET id = -id WHERE id < 3;
	INSERT INTO counter VALUES (1, 0), (2, 0);
	UPDATE counter SET n = 5 WHERE id = 1;
	DELETE FROM counter WHERE id = 2 OR id % 7 > 2;
	COMMIT;
	SQL
$pair->agree('counter', 'runs of neighbours with gaps, and keys that are used again and again');

$pair->source(<<~'SQL');
	CREATE TYPE size AS (width int);
	CREATE TABLE crate (size size, n int);
	INSERT INTO crate VALUES (ROW(1), 0), (ROW(2), 0);
	ALTER TYPE size ADD ATTRIBUTE height int;
	ALTER TABLE crate ADD COLUMN colour text DEFAULT 'grey';
	UPDATE crate SET n = 1 WHERE (size).width = 2;
	SQL
$pair->agree('crate', 'a value that is stored differently from how it would be read');

$pair->source(<<~'SQL');
	CREATE TYPE spot AS (n int);
	CREATE TABLE outline (corners point[], n int);
	CREATE TABLE marker (spot spot, n int);
	CREATE INDEX ON outline (corners);
	CREATE INDEX ON marker (spot);
	ALTER TYPE spot ADD ATTRIBUTE place point;
	INSERT INTO outline VALUES (ARRAY[point(1, 2)], 0);
	INSERT INTO marker VALUES (ROW(1, point(1, 2)), 0);
	UPDATE outline SET n = 1;
	UPDATE marker SET n = 1;
	SQL
$pair->agree($_, "$_: an index on values that have no order is not searched") for qw(outline marker);

$pair->source(<<~'SQL');
	CREATE TYPE rank AS (major int, minor int);
	CREATE TABLE ranked (rank rank, n int);
	INSERT INTO ranked SELECT ROW(g, -g)::rank, g FROM generate_series(1, 50) g;
	CREATE INDEX ON ranked (rank);
	ALTER TYPE rank DROP ATTRIBUTE major;
	DELETE FROM ranked WHERE n % 7 = 0;
	SQL
$pair->agree('ranked', 'an index that a dropped attribute has left out of order');

$pair->source(<<~'SQL');
	CREATE DOMAIN small AS int;
	CREATE TABLE score (points small, n int);
	INSERT INTO score VALUES (50, 0), (60, 0);
	ALTER DOMAIN small ADD CHECK (VALUE < 10) NOT VALID;
	UPDATE score SET n = 1;
	UPDATE score SET points = 5 WHERE points = 50;
	SQL
$pair->agree('score', 'an old value that its domain no longer allows');

$pair->source(<<~'SQL');
	CREATE TABLE item (
		gone int,
		id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
		body text,
		n int,
		twice int GENERATED ALWAYS AS (n * 2) STORED);
	ALTER TABLE item DROP COLUMN gone, ALTER body SET STORAGE EXTERNAL;
	BEGIN;
	INSERT INTO item (body, n) SELECT repeat(n::text, 9000), n FROM generate_series(1, 3) n;
	UPDATE item SET n = n + 1;
	UPDATE item SET n = n + 1, id = DEFAULT WHERE id = 1;
	DELETE FROM item WHERE id = 2;
	INSERT INTO item OVERRIDING SYSTEM VALUE VALUES (2, 'again', 0);
	COMMIT;
	SQL
$pair->agree('item', 'identity, generated, dropped and TOASTed columns, changed as soon as written');

$pair->source(<<~'SQL');
	CREATE TABLE seat (id int PRIMARY KEY DEFERRABLE, place int UNIQUE DEFERRABLE, who text);
	INSERT INTO seat VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c');
	UPDATE seat SET id = id + 1, place = 4 - place;
	BEGIN;
	SET CONSTRAINTS ALL DEFERRED;
	UPDATE seat SET place = 1 WHERE who = 'a';
	CREATE TABLE between_rows ();
	UPDATE seat SET place = 3 WHERE who = 'c';
	SET CONSTRAINTS ALL IMMEDIATE;
	ALTER TABLE seat ALTER place TYPE bigint;
	COMMIT;
	SQL
$pair->agree('seat', 'deferrable constraints that are broken for a moment, with DDL in between');

$pair->target(q{INSERT INTO seat VALUES (50, 50, 'local')});
$pair->abends(
	q{INSERT INTO seat VALUES (51, 50, 'd')},
	qr/duplicate key.*seat_place_key/s,
	'one that stays broken is noticed');
$pair->source('DELETE FROM seat WHERE id = 51');
$pair->resume;
$pair->abends('SELECT', qr/seat_place_key/, 'though the next transaction would mend it');
$pair->resume('DELETE FROM seat WHERE id = 50');

$pair->source(<<~'SQL');
	CREATE TABLE account (id int PRIMARY KEY, balance int);
	ALTER TABLE account REPLICA IDENTITY FULL;
	INSERT INTO account VALUES (1, 10), (2, 20);
	SQL
$pair->rows('UPDATE account SET balance = 0');
$pair->source('UPDATE account SET balance = balance + 1');
$pair->agree('account', 'with a key, the other columns need not be as the source had them');

my $writer = $pair->{target}->background_psql('app');
$writer->query_safe('BEGIN; UPDATE account SET balance = -1 WHERE id = 1');
$pair->source('UPDATE account SET balance = 99');
DdlGate::wait_until($pair->{target}, 'SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
$writer->query_safe('COMMIT');
$writer->quit;
$pair->agree('account', 'a row that someone else is updating is waited for and found again');

done_testing();
