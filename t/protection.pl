# What an extract withholds or masks stays on the source, whatever migration follows.
use strict;
use warnings;

use DdlGate;
use DdlGate::Secret qw(tap_stream leaks);
use DdlGate::Verify qw(verify);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sql($source, <<'SQL');
CREATE ROLE app;
CREATE SCHEMA shop AUTHORIZATION app;
CREATE SCHEMA other AUTHORIZATION app;
GRANT CREATE ON DATABASE app TO app;
SET ROLE app;
CREATE TABLE shop.customer (id int PRIMARY KEY, card text DEFAULT 'HUSH', email text, note text);
CREATE TABLE shop.letter (email text, body text);
CREATE TABLE shop.account (id int PRIMARY KEY, name text);
CREATE TABLE shop.sale (id int PRIMARY KEY, tenant int, note text) PARTITION BY RANGE (id);
CREATE TABLE shop.sale_a PARTITION OF shop.sale FOR VALUES FROM (0) TO (100);
INSERT INTO shop.customer VALUES (1, 'HUSH', 'HUSH@a', 'one');
INSERT INTO shop.letter VALUES ('HUSH@a', 'hello');
INSERT INTO shop.sale VALUES (1, 7, 'ours'), (2, 8, 'HUSH');
SQL
replicate($source, $target, initial_load => 'all', extract => <<'EXTRACT');
DDL INCLUDE MAPPED INCLUDE OTHER
DDLOPTIONS PRUNEDEPENDENCIES
TABLE shop.customer, COLSEXCEPT (card), COLMAP (USEDEFAULTS, email = @KEYEDHASH (email));
TABLE shop.letter, COLMAP (USEDEFAULTS, email = @KEYEDHASH (email));
TABLE shop.account, COLS (id, name);
TABLE shop.sale, WHERE (tenant = 7);
TABLEEXCLUDE shop.vault;
TABLE *.*;
EXTRACT
tap_stream($source);

# Returns the migration's notices.
sub holds_ok
{
	my ($name, $script, $query, $expected) = @_;
	my $said = sql_error($source, "SET ROLE app; SET search_path = shop; $script");
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sync($target);
	is_deeply(
		[   $said =~ /(ERROR.*)/ ? $1 : q{},
			sql($target, "SET search_path = shop; $query") =~ s/\n/ /gr,
			leaks($source, $target, 'HUSH'),
			verify($target) . sql($target, 'TABLE ddlgate.differences')
		],
		[ q{}, $expected, q{}, 0 ], $name);
	return $said;
}

holds_ok('a mask keeps joins', <<'SQL', 'SELECT id, body, card FROM customer JOIN letter USING (email) ORDER BY 1', '1|again| 2|hi|');
INSERT INTO customer VALUES (2, 'HUSH', 'HUSH@b');
INSERT INTO letter VALUES ('HUSH@b', 'hi');
UPDATE letter SET body = 'again' WHERE body = 'hello'
SQL

my $said = holds_ok('columns are renamed', <<'SQL', 'SELECT count(pan), count(mail) FROM customer', '0|3');
BEGIN;
ALTER TABLE customer RENAME card TO pan;
ALTER TABLE customer RENAME email TO mail;
INSERT INTO customer VALUES (3, 'HUSH', 'HUSH@c');
COMMIT
SQL
like($said, qr/NOTICE: .* goes on protecting table shop.customer: column "card" is now "pan"/, 'with a notice');

my $rules = sql($source, q{SELECT ddlgate.get_params('ext')});
sql($source, 'BEGIN; ALTER TABLE shop.customer RENAME pan TO undone; ROLLBACK');
is(sql($source, q{SELECT ddlgate.get_params('ext')}), $rules, 'a rollback takes the change of rules back');

holds_ok('the old name stays protected', <<'SQL', 'SELECT count(card) FROM customer', '0');
ALTER TABLE customer ADD card text DEFAULT 'HUSH';
UPDATE customer SET card = pan;
ALTER TABLE customer DROP card, ADD card text NOT NULL DEFAULT 'HUSH' || random()
SQL

holds_ok('a table is swapped', <<'SQL', 'SELECT count(*), count(pan) FROM former UNION ALL SELECT count(*), count(pan) FROM customer', '4|0 2|0');
CREATE TABLE fresh (LIKE customer INCLUDING ALL);
INSERT INTO fresh SELECT * FROM customer WHERE id = 2;
BEGIN;
ALTER TABLE customer RENAME TO former;
ALTER TABLE fresh RENAME TO customer;
INSERT INTO former VALUES (4, 'HUSH', 'HUSH@d');
INSERT INTO customer VALUES (1, 'HUSH', 'HUSH@e');
COMMIT
SQL

holds_ok('a table moves, and its schema is renamed', <<'SQL', 'SELECT count(*), count(pan) FROM third.former', '6|0');
ALTER TABLE former SET SCHEMA other;
INSERT INTO other.former VALUES (5, 'HUSH', 'HUSH@f');
ALTER SCHEMA other RENAME TO third;
INSERT INTO third.former VALUES (6, 'HUSH', 'HUSH@g')
SQL

holds_ok('children and partitions, also once they leave', <<'SQL', 'SELECT count(*), count(pan) FROM heir; SELECT id FROM sale_b ORDER BY 1', '2|0 101 103');
CREATE TABLE heir () INHERITS (customer);
INSERT INTO heir VALUES (7, 'HUSH', 'HUSH@h');
ALTER TABLE heir NO INHERIT customer;
INSERT INTO heir VALUES (8, 'HUSH', 'HUSH@i');
CREATE TABLE sale_b PARTITION OF sale FOR VALUES FROM (100) TO (200);
INSERT INTO sale VALUES (101, 7, 'ours'), (102, 8, 'HUSH');
ALTER TABLE sale DETACH PARTITION sale_b;
INSERT INTO sale_b VALUES (103, 7, 'ours'), (104, 8, 'HUSH')
SQL

holds_ok('a partition leaves concurrently', <<'SQL', 'SELECT id FROM sale_c', '201');
CREATE TABLE sale_c PARTITION OF sale FOR VALUES FROM (200) TO (300);
ALTER TABLE sale DETACH PARTITION sale_c CONCURRENTLY;
INSERT INTO sale_c VALUES (201, 7, 'ours'), (202, 8, 'HUSH')
SQL

holds_ok(q{a filter's column is renamed}, <<'SQL', 'SELECT id FROM sale ORDER BY 1', '1 3');
ALTER TABLE sale RENAME tenant TO client;
ALTER TABLE sale ADD tenant int DEFAULT 7;
INSERT INTO sale VALUES (3, 7, 'ours'), (4, 8, 'HUSH')
SQL

holds_ok('under COLS, new columns stay behind', <<'SQL', 'TABLE account ORDER BY 1', '1|a|| 2|b||');
INSERT INTO account VALUES (1, 'a');
ALTER TABLE account ADD pin text NOT NULL DEFAULT 'HUSH', ADD drawn text DEFAULT 'HUSH' || random();
INSERT INTO account VALUES (2, 'b', 'HUSH');
ALTER TABLE account ALTER pin SET DEFAULT 'HUSH2', ALTER drawn TYPE varchar USING 'HUSH3'
SQL

holds_ok('a conversion or a generated column carries nothing', <<'SQL', 'SELECT count(note), count(twice) FROM customer', '0|0');
ALTER TABLE customer ALTER note TYPE varchar USING pan || random();
ALTER TABLE customer ADD twice text GENERATED ALWAYS AS (pan || pan) STORED;
INSERT INTO customer VALUES (9, 'HUSH', 'HUSH@j', 'HUSH');
ALTER TABLE customer ALTER twice DROP EXPRESSION;
UPDATE customer SET id = id + 10
SQL

holds_ok('a masked column is converted', <<'SQL', 'SELECT count(DISTINCT email), min(length(email)) FROM letter', '2|32');
ALTER TABLE letter ALTER email TYPE varchar(40) USING lower(email)
SQL

holds_ok('an excluded table is renamed', <<'SQL', q{SELECT to_regclass('safe') IS NULL}, 't');
CREATE TABLE vault (code text);
INSERT INTO vault VALUES ('HUSH');
ALTER TABLE vault RENAME TO safe;
INSERT INTO safe VALUES ('HUSH')
SQL

holds_ok('copies of protected tables', <<'SQL', q{SELECT count(*), count(pan) FROM backup; SELECT count(*), count(code) FROM codes; SELECT count(*) FROM sales; SELECT to_regclass('spare'), to_regclass('kin')}, '4|0 4|0 2 |');
CREATE TABLE backup AS TABLE ONLY third.former LIMIT 4;
SELECT id, mail AS code INTO codes FROM backup;
CREATE TABLE sales AS SELECT * FROM sale;
CREATE TABLE spare (LIKE safe);
CREATE TABLE kin () INHERITS (safe);
INSERT INTO spare TABLE safe;
INSERT INTO kin TABLE spare
SQL

holds_ok('however the query reads them', <<'SQL', q{SELECT count(*), count(pan), count(mail) FROM united; SELECT count(id), count(j), count(c) FROM derived; SELECT count(*) FROM notes; SELECT count(*) FROM planned}, '8|0|8 4|0|0 0 2');
ALTER TABLE backup ADD head text GENERATED ALWAYS AS (left(pan, 8)) STORED;
CREATE TABLE alike (LIKE backup);
INSERT INTO alike TABLE backup;
CREATE VIEW seen AS TABLE backup;
CREATE TABLE united AS WITH w AS (TABLE seen) SELECT * FROM w UNION ALL SELECT * FROM backup;
CREATE TABLE derived AS SELECT id, to_jsonb(b) j, (SELECT max(u) FROM unnest(ARRAY[b.pan]) u) c FROM seen b JOIN codes USING (id);
CREATE TABLE notes AS SELECT note FROM sale;
PREPARE p AS TABLE sale;
CREATE TABLE planned AS EXECUTE p
SQL

holds_ok('CREATE TABLE AS', <<'SQL', 'SELECT count(*), min(length(email)) FROM letter', '1|32');
DROP TABLE letter;
CREATE TABLE letter AS SELECT 'HUSH@z' AS email, 'x' AS body
SQL

# The rows of a transaction that began before a rename are decoded after it.
my $writer = $source->background_psql('app');
$writer->query_safe(q{BEGIN; INSERT INTO third.former VALUES (20, 'HUSH', 'HUSH@k')});
sql($source, 'ALTER SCHEMA third RENAME TO fourth');
$writer->query_safe(q{INSERT INTO fourth.former VALUES (21, 'HUSH', 'HUSH@l'); COMMIT});
$writer->quit;
holds_ok('a schema is renamed beside a writer', q{}, 'SELECT count(*), count(pan) FROM fourth.former', '8|0');

like(sql_error($source, <<'SQL'), qr/WARNING: .*other rows or values of table shop.late.*WARNING: .*lacks column "client"/s, 'migrations that need a person');
CREATE TABLE shop.late (id int NOT NULL, client int, note text, tenant int);
INSERT INTO shop.late VALUES (900, 8);
ALTER TABLE shop.sale ATTACH PARTITION shop.late FOR VALUES FROM (900) TO (999);
ALTER TABLE shop.sale_b DROP tenant;
BEGIN; ALTER TABLE shop.sale DROP client CASCADE; ROLLBACK
SQL
unlike(sql($source, 'SELECT * FROM ddlgate.check_setup() WHERE NOT ok'), qr/"card"|"email"|shop.former/, 'old names are no mistakes');

sql($source, q{INSERT INTO shop.sale VALUES (5, 7, 'HUSH')});
sync($target);
like(leaks($source, $target, 'HUSH'), qr/^1\/\d+ messages, .*base/, 'a value that is sent is found');

done_testing();
