# Values that a statement computes for existing rows are the source's, and are computed once.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
replicate($source, $target);

sql($source, <<'SQL');
CREATE TABLE stock (id int PRIMARY KEY, label text, qty text);
INSERT INTO stock SELECT n, repeat(md5(n::text), n * n), n FROM generate_series(1, 30) n;
CREATE TABLE calls (id serial PRIMARY KEY);
CREATE FUNCTION counted() RETURNS int LANGUAGE sql
	AS 'INSERT INTO public.calls DEFAULT VALUES RETURNING id';
ALTER TABLE stock ADD ticket int NOT NULL DEFAULT counted() UNIQUE;
ALTER TABLE stock ADD serial_no bigserial, ADD ident int GENERATED ALWAYS AS IDENTITY;
ALTER TABLE stock ADD dice float8 DEFAULT random(), ALTER dice SET DEFAULT 0, DROP ticket;
SQL
same_ok($source, $target, 'volatile defaults, serial and identity');
is(sql($target, 'SELECT count(*) FROM calls'), 30, 'a default\'s side effect happens once');

sql($source, <<'SQL');
SET app.branch = 'north';
SET datestyle = 'SQL, DMY';
SET extra_float_digits = -5;
CREATE DOMAIN origin AS int DEFAULT pg_backend_pid();
CREATE DOMAIN checked_origin AS int DEFAULT pg_backend_pid() CHECK (VALUE > 0);
ALTER TABLE stock ADD branch text NOT NULL DEFAULT current_setting('app.branch'),
	ADD absent text DEFAULT current_setting('app.absent', true),
	ADD started timestamptz DEFAULT pg_postmaster_start_time(),
	ADD third float8 DEFAULT pg_backend_pid() / 3.0::float8;
ALTER TABLE stock ADD by_domain origin;
ALTER TABLE stock ADD by_checked_domain checked_origin;
ALTER TABLE stock ADD first_pid int DEFAULT pg_backend_pid(), ALTER first_pid SET DEFAULT -1;
ALTER TABLE stock ADD only_later timestamptz, ALTER only_later SET DEFAULT now();
ALTER TABLE stock ADD beside_rewrite int DEFAULT pg_backend_pid(), ALTER qty TYPE int USING qty::int;
ALTER TABLE stock ADD frozen timestamptz DEFAULT 'now';
SQL
same_ok($source, $target, 'defaults that are evaluated once');

sql($source, <<'SQL');
CREATE TABLE tree (id int, kind text) PARTITION BY LIST (kind);
CREATE TABLE tree_a PARTITION OF tree FOR VALUES IN ('a');
CREATE TABLE tree_b PARTITION OF tree FOR VALUES IN ('b');
CREATE TABLE tree_c PARTITION OF tree FOR VALUES IN ('c');
INSERT INTO tree VALUES (1, 'a'), (1, 'a'), (2, 'b');
ALTER TABLE tree ADD token uuid DEFAULT gen_random_uuid(), ADD pid int DEFAULT pg_backend_pid();
CREATE TABLE elder (id int);
CREATE TABLE heir (pid int DEFAULT 7) INHERITS (elder);
INSERT INTO elder VALUES (1);
INSERT INTO heir VALUES (2);
ALTER TABLE elder ADD pid int DEFAULT pg_backend_pid();
CREATE DOMAIN lottery AS float8 DEFAULT random();
CREATE TYPE shape AS (id int);
CREATE TABLE typed OF shape;
INSERT INTO typed VALUES (1);
ALTER TYPE shape ADD ATTRIBUTE draw lottery CASCADE;
SQL
same_ok($source, $target, 'partitions, children and typed tables');

sql($source, <<'SQL');
CREATE TABLE line (item int REFERENCES stock);
INSERT INTO line VALUES (3), (4);
BEGIN;
ALTER TABLE stock ALTER id TYPE bigint, ALTER label TYPE text USING label || random();
UPDATE stock SET qty = 0 WHERE id = 3;
SAVEPOINT doubt;
ALTER TABLE stock ALTER qty TYPE numeric USING random();
ROLLBACK TO doubt;
UPDATE stock SET qty = 1 WHERE id = 4;
COMMIT;
SQL
same_ok($source, $target, 'a volatile USING on a table that is referenced');

sql($source, <<'SQL');
CREATE UNLOGGED TABLE spool (id int PRIMARY KEY);
INSERT INTO spool VALUES (1), (2);
ALTER TABLE spool SET LOGGED;
INSERT INTO spool VALUES (3);
CREATE TABLE lapsed (id int PRIMARY KEY);
INSERT INTO lapsed VALUES (1);
ALTER TABLE lapsed SET UNLOGGED;
DELETE FROM lapsed;
ALTER TABLE lapsed SET LOGGED;
SQL
same_ok($source, $target, 'SET LOGGED brings the rows that were never sent');

sql($source, <<'SQL');
CREATE FUNCTION pg_temp.tidy(text) RETURNS int LANGUAGE sql IMMUTABLE RETURN length($1);
ALTER TABLE stock ALTER label TYPE int USING pg_temp.tidy(label);
CREATE TABLE span (at float8) PARTITION BY RANGE (at);
CREATE TABLE span_low PARTITION OF span FOR VALUES FROM (MINVALUE) TO (random());
CREATE TABLE span_high (LIKE span);
ALTER TABLE span ATTACH PARTITION span_high FOR VALUES FROM (1 + random()) TO (MAXVALUE);
SQL
same_ok($source, $target, 'a temporary function in USING, and computed partition bounds');

# A row that was changed on the target alone shows whether the source's rows were sent.
sql($source, <<'SQL');
CREATE FUNCTION inlined() RETURNS int LANGUAGE sql VOLATILE AS 'SELECT pg_backend_pid()';
CREATE FUNCTION passed(x float DEFAULT random()) RETURNS float LANGUAGE sql IMMUTABLE AS 'SELECT x';
CREATE TABLE hidden AS SELECT 1 AS id;
ALTER TABLE hidden ADD a int DEFAULT inlined();
ALTER TABLE hidden ADD b float DEFAULT passed();
CREATE TABLE converted AS SELECT 1 AS id;
ALTER TABLE converted ALTER id TYPE float USING passed();
CREATE TABLE numbered AS SELECT 1 AS id;
ALTER TABLE numbered ALTER id TYPE oid USING tableoid;
CREATE TABLE later ();
ALTER TABLE later ADD id int NOT NULL, ALTER id ADD GENERATED ALWAYS AS IDENTITY;
SQL
same_ok($source, $target, 'expressions that vary in other ways than their functions declare');

sql($source, <<'SQL');
CREATE TABLE senior AS SELECT 1 AS id;
CREATE TABLE junior () INHERITS (senior);
ALTER TABLE junior ADD n int DEFAULT 7;
ALTER TABLE senior ADD n int DEFAULT nullif(pg_backend_pid(), pg_backend_pid());
SQL
same_ok($source, $target, "a child's older value is not taken for the new column's");

sql($source, 'CREATE TABLE own (id int PRIMARY KEY, n int); INSERT INTO own VALUES (1, 1)');
sync($target);
sql($target, 'UPDATE own SET n = 50');
sql($source, 'ALTER TABLE own ALTER n TYPE bigint USING n * 2');
sync($target);
is(sql($target, 'SELECT n FROM own'), 100, 'an immutable rewrite ships no rows');

done_testing();
