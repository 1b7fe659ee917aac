# verify finds each row, sequence and large object that differs, and repair changes only those.
use strict;
use warnings;

use DdlGate;
use DdlGate::Verify qw(verify listed finds_ok repairs_ok);
use Test::More;

my $source = new_server('source', other_version => 1);
my $target = new_server('target');

sql($source, <<'SQL');
CREATE TYPE colour AS ENUM ('red', 'blue');
CREATE TABLE t (id serial PRIMARY KEY, n numeric, j json, c colour, big text, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO t (n, j, c) SELECT 1.0, '{"a": 1}', 'red' FROM generate_series(1, 3000);
UPDATE t SET big = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i) WHERE id = 7;
CREATE TABLE bare (a text, b point);
INSERT INTO bare VALUES ('x', '(1,2)'), ('x', '(1,2)'), ('x', '(1,2)'), (NULL, NULL), ('', NULL);
CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (10) TO (20);
INSERT INTO p SELECT i, 'v' FROM generate_series(0, 19) i;
CREATE TABLE rivals (id int PRIMARY KEY, name text UNIQUE);
INSERT INTO rivals VALUES (1, 'a'), (2, 'b');
CREATE TABLE wide (id int PRIMARY KEY, v text);
ALTER TABLE wide REPLICA IDENTITY FULL;
INSERT INTO wide VALUES (1, 'a');
CREATE TABLE elder (at timestamptz, r regclass, f float8[]);
CREATE TABLE heir () INHERITS (elder);
INSERT INTO heir VALUES (now(), 'heir', ARRAY[1 / 3.0]);
CREATE TABLE nothing ();
INSERT INTO nothing SELECT FROM generate_series(1, 2);
SELECT lo_from_bytea(id, 'large'), lo_put(id, 100000, 'far') FROM generate_series(101, 104) id;
SQL
replicate($source, $target, initial_load => 'all');
finds_ok($target, q{}, 'it waits for the load, and finds nothing');
is(sql($target, q{SET timezone = 'Asia/Tokyo'; SET extra_float_digits = -5; SET quote_all_identifiers = on;
	SET datestyle = German; CALL ddlgate.verify('rep')}), 0, q{whatever the caller's settings});

sql($target, <<'SQL');
DELETE FROM t WHERE id = 1;
INSERT INTO t (id) VALUES (5000);
UPDATE t SET n = 1.00 WHERE id = 2;
UPDATE t SET j = '{"a":1}' WHERE id = 3;
UPDATE t SET c = NULL WHERE id = 4;
UPDATE t SET big = big || '.' WHERE id = 7;
DELETE FROM bare WHERE ctid = '(0,1)';
INSERT INTO bare VALUES (NULL, NULL);
UPDATE p SET v = 'w' WHERE id = 15;
UPDATE wide SET v = 'b';
DELETE FROM nothing WHERE ctid = '(0,1)';
SELECT setval('t_id_seq', 5);
SELECT lo_unlink(101), lo_put(102, 0, 'L'), lo_create(105);
GRANT SELECT ON LARGE OBJECT 103 TO PUBLIC;
SQL
my $planted = <<'LIST';
missing public.t (id)=(1)
extra public.t (id)=(5000)
changed public.t (id)=(2)
changed public.t (id)=(3)
changed public.t (id)=(4)
changed public.t (id)=(7)
missing public.bare (a, b)=(x, (1,2))
extra public.bare (a, b)=(null, null)
changed public.p2 (id)=(15)
changed public.wide (id)=(1)
missing public.nothing ()=()
sequence public.t_id_seq
large object pg_catalog.pg_largeobject 101
large object pg_catalog.pg_largeobject 102
large object pg_catalog.pg_largeobject 103
large object pg_catalog.pg_largeobject 105
LIST
finds_ok($target, $planted, 'each difference is one row');
is(sql($target, q{SELECT detail FROM ddlgate.differences WHERE key = '(id)=(2)'}),
	"source: n = '1.0'\ntarget: n = '1.00'", 'detail has the values that differ');
finds_ok($target, 'changed public.p2 (id)=(15)', 'a named table stands for its partitions', q{'{p,public.rivals}'});

my $versions = 'SELECT sum(xmin::text::bigint) FROM t WHERE id BETWEEN 8 AND 3000';
my $before   = sql($target, $versions);
repairs_ok($target, $planted, 'repair');
is(sql($target, $versions), $before, 'it leaves the other rows alone');
same_ok($source, $target, 'the ends are equal', loaded => 1);
is(sql($target, 'SELECT md5(lo_get(102))'), sql($source, 'SELECT md5(lo_get(102))'), 'and so is a large object');

sql($target, q{UPDATE rivals SET name = 'c' WHERE id = 1; UPDATE rivals SET name = 'a' WHERE id = 2;
	UPDATE rivals SET name = 'b' WHERE id = 1});
repairs_ok($target, "changed public.rivals (id)=(1)\nchanged public.rivals (id)=(2)", 'unique values that changed places');

sql($target, 'UPDATE t SET n = 2 WHERE id <= 2500; DELETE FROM t WHERE id > 2900');
is(verify($target, 'repair => true'), 2600, 'all are counted');
is( sql($target, q{SELECT count(*), bool_and(repaired), max(detail) FILTER (WHERE kind = 'more') FROM ddlgate.differences}),
	'1001|t|not listed: 100 missing, 0 extra and 1500 changed',
	'a thousand are listed');

sql($target, 'DROP TABLE bare, p1, t');
repairs_ok($target, <<'LIST' . join(q{}, map { "missing public.p (id)=($_)\n" } 0 .. 9), 'missing tables');
definition public.bare table
definition public.p1 table
definition public.t table
definition public.t_id_seq sequence
LIST
same_ok($source, $target, 'the ends are equal again', loaded => 1);

sql($source, q{CREATE TABLE swap (id int PRIMARY KEY, e text UNIQUE); INSERT INTO swap VALUES (1, 'a'), (2, 'b'), (3, 'c')});
sync($target);
sql($target, <<'SQL');
ALTER TABLE swap ADD mine text NOT NULL DEFAULT 'new', ADD third float8, ALTER mine SET STORAGE EXTERNAL;
DELETE FROM swap;
INSERT INTO swap VALUES (1, 'b', repeat('x', 9000), 1 / 3::float8), (2, 'a', 'two', NULL);
SQL
repairs_ok($target, "changed public.swap (id)=(1)\nchanged public.swap (id)=(2)\nmissing public.swap (id)=(3)", 'exchanged unique values');
is(sql($target, q{SELECT string_agg(concat_ws(' ', e, length(mine), third), ', ' ORDER BY id) FROM swap}),
	'a 9000 0.3333333333333333, b 3, c 3', q{the target's own values are kept});

sql($target, q{INSERT INTO bare VALUES ('secret'); CALL ddlgate.verify('rep'); GRANT SELECT ON ddlgate.differences TO pg_checkpoint});
is(sql($target, 'SET ROLE pg_checkpoint; SELECT count(*) FROM ddlgate.differences'), 1, 'a role that is granted it sees the values');
is(sql($target, 'SET ROLE pg_read_all_data; SELECT count(*) FROM ddlgate.difference'), 0, 'one that row security may stop does not');

like(sql_error($target, $_->[0]), $_->[1], "refused: $_->[0]")
  for (
	[ q{CALL ddlgate.verify('none')},            qr/"none" does not exist/ ],
	[ q{CALL ddlgate.verify('rep', '{absent}')},   qr/public.absent does not exist on the source/ ],
	[ q{CALL ddlgate.verify('rep', '{}')},       qr/names no table/ ],
	[ q{CALL ddlgate.verify('rep', '{NULL}')},   qr/null array element/ ],
	[ q{BEGIN; CALL ddlgate.verify('rep')},      qr/cannot run inside a transaction block/ ],
	[ q{SET ROLE pg_monitor; CALL ddlgate.verify('rep')}, qr/permission denied/ ],
	[ q{SET ROLE pg_monitor; TABLE ddlgate.differences},  qr/permission denied/ ],
	[ q{SET ROLE pg_read_all_data; TABLE ddlgate.differences}, qr/permission denied/ ],
	[ q{SELECT ddlgate.stop_replicat('rep'); CALL ddlgate.verify('rep')}, qr/"rep" is stopped/ ]);

done_testing();
