# A fence also stops what a statement on other objects would do to captured tables.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($old, $new) = map { new_server($_) } qw(old new);

sql($_, <<'SQL') for $old, $new;
CREATE SCHEMA own;
CREATE DOMAIN own.word AS text;
CREATE TYPE own.pair AS (a int);
CREATE TABLE own.parent (z int);
CREATE TABLE own.referenced (id int PRIMARY KEY);
CREATE FUNCTION own.one() RETURNS int LANGUAGE sql IMMUTABLE RETURN 1;
SQL
replicate($old, $new, extract => "DDL INCLUDE MAPPED\nTABLE public.*;");
sql($old, <<'SQL');
CREATE TABLE t (id int PRIMARY KEY DEFAULT own.one(), v own.word, r int REFERENCES own.referenced, lost int);
CREATE TABLE heir () INHERITS (own.parent);
CREATE TABLE typed OF own.pair;
SQL
sync($new);
sql($new, 'ALTER TABLE t DROP lost');
sql($new, q{CALL ddlgate.verify('rep')});
like(
	sql_error($new, sprintf q{CALL ddlgate.switchover('rep', %s)}, quote_literal($old->connstr('app') . ' user=postgres')),
	qr/the last verify left differences.*public.t has no column for the source's "lost"/s,
	'the check names what is known to stay behind');

like(sql_error($old, $_), qr/a switchover has fenced/, "fenced: $_")
  for 'ALTER TABLE own.parent ALTER z TYPE int USING 99', 'ALTER TABLE own.parent ADD y int',
  'ALTER TABLE own.parent ADD CHECK (z > 0)', 'ALTER TABLE own.parent RENAME z TO y', 'DROP TABLE own.parent CASCADE',
  'DROP DOMAIN own.word CASCADE', 'DROP TABLE own.referenced CASCADE', 'DROP FUNCTION own.one CASCADE',
  'ALTER TYPE own.pair ADD ATTRIBUTE b int CASCADE', 'DROP SCHEMA own CASCADE';
is(sql_error($old, $_), q{}, "allowed: $_")
  for 'ALTER TABLE own.referenced ADD v int', 'CREATE TABLE own.child (id int REFERENCES t); DROP TABLE own.child',
  'CREATE VIEW own.v AS TABLE t; DROP VIEW own.v', 'VACUUM FULL t', 'SET ddlgate.capture = off; ALTER TABLE own.parent ADD y int';

done_testing();
