# Rows reach a table of another shape.
use strict;
use warnings;

use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "TABLE public.staff, COLSEXCEPT (pay);\nTABLE *.*;");

$pair->source('CREATE TABLE part (id int PRIMARY KEY, name text, price numeric, at date, lost int)');
$pair->target(<<~'SQL');
	CREATE TABLE part (
		line int GENERATED ALWAYS AS IDENTITY, at timestamp, price numeric(6, 1), name varchar(5),
		id bigint PRIMARY KEY, origin text DEFAULT 'here', loud text GENERATED ALWAYS AS (upper(name)) STORED)
	SQL
$pair->source(q{INSERT INTO part VALUES (1, 'nut', 1.26, '2020-02-03', 0), (2, 'bolt', 2, NULL, 0)});
$pair->rows(q{UPDATE part SET origin = 'edited'});
$pair->source(q{UPDATE part SET name = 'screw' WHERE id = 1; DELETE FROM part WHERE id = 2});
$pair->target_is(
	'TABLE part',
	'1|2020-02-03 00:00:00|1.3|screw|1|edited|SCREW',
	'other order, other types, missing columns, and extra ones that keep their values');
$pair->abends(q{INSERT INTO part VALUES (3, 'washer')}, qr/too long/, 'a value that does not fit');
$pair->resume('ALTER TABLE part DROP loud, ALTER name TYPE text');

$pair->both('CREATE TABLE staff (id int PRIMARY KEY, pay int DEFAULT 0, name text)');
$pair->source(q{INSERT INTO staff VALUES (1, 100, 'a'); UPDATE staff SET pay = 200, name = 'b'});
$pair->target_is('TABLE staff', '1|0|b', 'COLSEXCEPT');

$pair->source(<<~'SQL');
	CREATE TABLE east (id int PRIMARY KEY, total int);
	CREATE TABLE west (LIKE east INCLUDING ALL);
	CREATE TABLE coded (id int, code text);
	CREATE TABLE keyed (id int PRIMARY KEY, code text);
	SQL
$pair->target(<<~'SQL');
	CREATE TABLE sale (region text, number int, total int, PRIMARY KEY (region, number));
	CREATE TABLE coded (id int, code text);
	CREATE TABLE keyed (id int, code text);
	SQL
$pair->rules(<<~'PARAMS');
	MAP public.east, TARGET public.sale, COLMAP (USEDEFAULTS, number = id, region = 'east');
	MAP public.west, TARGET public.sale, COLMAP (USEDEFAULTS, number = id, region = 'west');
	MAP public.coded, TARGET public.coded, KEYCOLS (code);
	MAP public.keyed, TARGET public.keyed, KEYCOLS (code);
	PARAMS
$pair->source(<<~'SQL');
	BEGIN;
	INSERT INTO east VALUES (1, 10), (2, 20);
	INSERT INTO west VALUES (1, 30), (2, 40);
	UPDATE west SET total = 31 WHERE id = 1;
	DELETE FROM east WHERE id = 2;
	INSERT INTO coded VALUES (1, 'a'), (2, 'b');
	COMMIT;
	SQL
$pair->target_is(
	'TABLE sale ORDER BY 1, 2',
	'east|1|10 west|1|31 west|2|40',
	'COLMAP merges two tables, and its literal is part of the key');

$pair->target('UPDATE coded SET id = 0');
$pair->source(q{UPDATE coded SET code = 'c' WHERE id = 1; DELETE FROM coded WHERE id = 2});
$pair->agree('coded', 'KEYCOLS');
$pair->abends(
	q{INSERT INTO keyed VALUES (1, 'a'); DELETE FROM keyed},
	qr/did not log the old value of column "code"/,
	'KEYCOLS that the source does not log');
$pair->rules(q{});
$pair->resume;
$pair->agree('keyed', 'the source\'s key serves without an index');

$pair->target('ALTER TABLE keyed DROP id');
$pair->abends(
	q{INSERT INTO keyed VALUES (2, 'b'); DELETE FROM keyed},
	qr/does not get key column "id"/,
	'a target without the key');
$pair->skip_transaction;

$pair->source('CREATE TABLE event (id int PRIMARY KEY, kind text, day int, body text)');
$pair->target(<<~'SQL');
	CREATE TABLE event (id int, kind text, day int, body text) PARTITION BY LIST (lower(kind));
	CREATE TABLE event_a (body text, day int, kind text, id int) PARTITION BY RANGE (day);
	ALTER TABLE event ATTACH PARTITION event_a FOR VALUES IN ('a', NULL);
	CREATE TABLE event_a_early PARTITION OF event_a FOR VALUES FROM (0) TO (10);
	CREATE TABLE event_a_late PARTITION OF event_a FOR VALUES FROM (10) TO (20);
	CREATE TABLE event_rest PARTITION OF event DEFAULT PARTITION BY HASH (id);
	CREATE TABLE event_rest_0 PARTITION OF event_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE event_rest_1 PARTITION OF event_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	CREATE INDEX ON event (id);
	SQL
$pair->source(<<~'SQL');
	ALTER TABLE event ALTER body SET STORAGE EXTERNAL;
	INSERT INTO event SELECT n, (ARRAY['A', 'b', NULL])[n % 3 + 1], n, repeat('x', 3000)
	FROM generate_series(0, 19) n;
	UPDATE event SET day = 19 - day;
	UPDATE event SET kind = 'a', id = id + 100 WHERE id IN (1, 4);
	DELETE FROM event WHERE id % 5 = 0;
	SQL
$pair->agree('event', 'only the target is partitioned, and rows move between its partitions');
$pair->abends(
	q{INSERT INTO event VALUES (500, 'a', 25)},
	qr/no partition of table public.event_a/,
	'a row that no partition takes');
$pair->resume('CREATE TABLE event_a_rest PARTITION OF event_a DEFAULT');
$pair->agree('event', 'and it arrives once one does');

$pair->source(<<~'SQL');
	CREATE TABLE reading (id int PRIMARY KEY, value int) PARTITION BY RANGE (id);
	CREATE TABLE reading_low PARTITION OF reading FOR VALUES FROM (0) TO (10);
	CREATE TABLE reading_high PARTITION OF reading DEFAULT;
	SQL
$pair->target('CREATE TABLE reading (id int PRIMARY KEY, value int)');
$pair->source(<<~'SQL');
	BEGIN;
	INSERT INTO reading SELECT n, n FROM generate_series(5, 14) n;
	UPDATE reading SET id = id + 20 WHERE id < 7;
	UPDATE reading SET value = -value;
	COMMIT;
	SQL
$pair->agree('reading', 'only the source is partitioned');

done_testing();
