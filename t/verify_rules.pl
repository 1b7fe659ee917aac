# verify judges by the rules of both ends, and says what it cannot judge.
use strict;
use warnings;

use DdlGate;
use DdlGate::Verify qw(verify finds_ok repairs_ok);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sql($source, <<'SQL');
CREATE SCHEMA a;
CREATE TYPE a.mood AS ENUM ('sad', 'glad');
CREATE TABLE a.t (id serial PRIMARY KEY, m a.mood, secret text);
CREATE TABLE a.old (id int PRIMARY KEY, v text UNIQUE);
CREATE TABLE a.private (id int);
CREATE TABLE a.unwanted (id int);
CREATE TABLE a.archive (id int PRIMARY KEY, v text);
CREATE INDEX ON a.t (m);
CREATE VIEW a.v AS SELECT id FROM a.t;
CREATE FUNCTION a.f(a.mood) RETURNS int LANGUAGE sql RETURN 1;
INSERT INTO a.t (m, secret) VALUES ('sad', 'hush'), ('glad', 'hush');
INSERT INTO a.old VALUES (1, 'a');
INSERT INTO a.private VALUES (1);
INSERT INTO a.unwanted VALUES (1);
INSERT INTO a.archive VALUES (1, 'a'), (2, 'b');
CREATE TABLE east (id int PRIMARY KEY, price numeric, at text);
CREATE TABLE west (LIKE east INCLUDING ALL);
INSERT INTO east VALUES (1, 1.5, '2020-01-02');
INSERT INTO west VALUES (1, 2.555, 'Jan 3 2020');
SQL
sql($target, 'CREATE TABLE sales (site text, id bigint, price numeric(6, 2), day date, PRIMARY KEY (site, id))');
replicate($source, $target, initial_load => 'all', extract => <<'EXTRACT', replicat => <<'REPLICAT');
DDL INCLUDE MAPPED OBJNAME a.* EXCLUDE OBJTYPE 'INDEX' EXCLUDE INSTRCOMMENTS 'stays'
TABLEEXCLUDE a.private;
TABLE a.t, COLSEXCEPT (secret);
TABLE a.*;
TABLE public.*;
EXTRACT
DDL INCLUDE MAPPED EXCLUDE OBJTYPE 'VIEW'
MAPEXCLUDE a.unwanted;
MAP a.old, TARGET b.new;
MAP a.*, TARGET b.*;
MAP public.east, TARGET public.sales, COLMAP (USEDEFAULTS, site = 'east', day = at);
MAP public.west, TARGET public.sales, COLMAP (USEDEFAULTS, site = 'west', day = at);
IGNOREDELETES
MAP a.archive, TARGET b.archive;
REPLICAT
finds_ok($target, q{}, 'what the rules map, convert, withhold or exclude is no difference');

sql($target, <<'SQL');
UPDATE b.t SET m = 'glad' WHERE id = 1;
DELETE FROM b.new;
UPDATE sales SET price = 0 WHERE site = 'west';
INSERT INTO sales VALUES ('north', 1);
SQL
repairs_ok($target, <<'LIST', q{differences have the target's names});
changed b.t (id)=(1)
missing b.new (id)=(1)
changed public.sales (site, id)=(west, 1)
extra public.sales (site, id)=(north, 1)
LIST
is(sql($target, 'SELECT count(secret) FROM b.t'), 0, 'a repair brings no withheld value');

sql($source, 'DELETE FROM a.archive WHERE id = 1');
sql($target, 'UPDATE b.archive SET v = NULL WHERE id = 2');
repairs_ok($target, "unjudged b.archive\nchanged b.archive (id)=(2)", 'a table that takes no deletes');
is(sql($target, q{SELECT string_agg(v, '' ORDER BY id) FROM b.archive}), 'ab', 'keeps its old rows');
sql($target, 'DELETE FROM b.archive WHERE id = 1');

sql($source, 'ALTER TABLE a.old ADD CONSTRAINT small CHECK (id < 9) /* stays */');
finds_ok($target, 'unjudged b.new constraint small', 'a statement that was excluded for its comment');
like(sql_error($target, q{CALL ddlgate.verify('rep')}), qr/WARNING: +1 thing could not be judged/, 'is warned of');
sql($source, 'ALTER TABLE a.old DROP CONSTRAINT small /* stays */');

sql($source, 'ALTER ROLE ddlgate_login NOBYPASSRLS; ALTER TABLE a.old ENABLE ROW LEVEL SECURITY');
finds_ok($target, 'unjudged b.new', 'a table that the login may not read whole');
like(sql($target, 'SELECT detail FROM ddlgate.differences'), qr/may not read all rows.*BYPASSRLS/s, 'with the cure');

done_testing();
