# A filter keeps the target's rows exactly those that pass, on either end and by every way that rows come.
use strict;
use warnings;

use DdlGate;
use DdlGate::Verify qw(finds_ok repairs_ok);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');
my $LONG   = q{(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 400) i)};
my @SIDES  = qw(near far);

sub on_both_sides
{
	my ($script) = @_;

	return sql($source, join ';', map { "SET search_path = $_; $script" } @SIDES);
}

sub passing_ok
{
	my ($table, $name) = @_;
	my $query = "SELECT count(*), md5(string_agg(t::text, ' ' ORDER BY t::text)) FROM %s.$table t %s";
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sync($target);
	return is_deeply([ map { sql($target, sprintf $query, $_, q{}) } @SIDES ],
		[ map { sql($source, sprintf $query, $_, 'WHERE tenant = 7') } @SIDES ], $name);
}

sql($source, 'CREATE SCHEMA near; CREATE SCHEMA far');
on_both_sides(<<"SQL");
CREATE TABLE t (id int PRIMARY KEY, tenant int, n int, body text);
INSERT INTO t SELECT i, 6 + i % 3, i, $LONG FROM generate_series(1, 30) i;
CREATE TABLE keyed (tenant int, id int, n int, PRIMARY KEY (tenant, id));
CREATE TABLE keyless (tenant int, n int);
CREATE TABLE parts (id int, tenant int, PRIMARY KEY (id)) PARTITION BY RANGE (id);
CREATE TABLE parts_low PARTITION OF parts FOR VALUES FROM (0) TO (10);
CREATE TABLE parts_high PARTITION OF parts DEFAULT;
INSERT INTO parts VALUES (1, 7), (2, 8), (11, 7)
SQL
replicate($source, $target, initial_load => 'all', extract => <<'EXTRACT', replicat => <<'REPLICAT');
DDL INCLUDE MAPPED
TABLE near.*, WHERE (tenant = 7);
TABLE far.*;
EXTRACT
DDL INCLUDE MAPPED
MAP near.*, TARGET near.*;
MAP far.*, TARGET far.*, FILTER (tenant = 7);
REPLICAT
passing_ok('t',     'a load takes the rows that pass');
passing_ok('parts', 'of partitions too');
is( sql($source, q{SELECT string_agg(relreplident::text, '' ORDER BY relname) FROM pg_class
		WHERE oid IN ('near.keyed'::regclass, 'near.t'::regclass)}),
	'df', 'whole rows are logged only where the key does not do');

on_both_sides(<<'SQL');
INSERT INTO t VALUES (31, 7), (32, 8), (33, NULL);
UPDATE t SET n = -n WHERE id < 10;
DELETE FROM t WHERE id BETWEEN 10 AND 15
SQL
passing_ok('t', 'inserts, updates and deletes');
on_both_sides('UPDATE t SET tenant = 7 WHERE id IN (2, 3, 33)');
passing_ok('t', 'a row that comes in has the long value that its update left alone');
on_both_sides('UPDATE t SET tenant = NULL WHERE id = 2; UPDATE t SET tenant = 8, id = 99 WHERE id = 1');
passing_ok('t', 'a row that leaves is deleted, by its old key');
on_both_sides('UPDATE t SET id = id + 100');
passing_ok('t', 'keys change');

on_both_sides(<<'SQL');
INSERT INTO keyed VALUES (7, 1, 1), (8, 2, 2), (7, 3, 3);
UPDATE keyed SET n = 0;
UPDATE keyed SET tenant = 15 - tenant WHERE id < 3;
INSERT INTO keyless VALUES (7, 1), (7, 1), (8, 2);
UPDATE keyless SET tenant = 15 - tenant WHERE ctid <> '(0,1)';
UPDATE parts SET id = id + 20, tenant = 15 - tenant WHERE id < 10
SQL
passing_ok($_, "table $_") for qw(keyed keyless parts);

on_both_sides('ALTER TABLE t ADD drawn float8 DEFAULT random()');
passing_ok('t', 'a rewrite');
on_both_sides('ALTER TABLE t ALTER tenant TYPE bigint USING 15 - tenant');
passing_ok('t', 'a conversion that changes which rows pass');
on_both_sides('CREATE TABLE made AS SELECT * FROM t; UPDATE made SET tenant = 7 WHERE id = 103');
passing_ok('made', 'CREATE TABLE AS');
on_both_sides('CREATE UNLOGGED TABLE late AS TABLE keyed; ALTER TABLE late SET LOGGED');
passing_ok('late', 'SET LOGGED');
finds_ok($target, q{}, 'verify agrees');

sql($target, "DELETE FROM $_.keyed WHERE id = 2; INSERT INTO $_.keyed VALUES (8, 1, 0)") for @SIDES;
repairs_ok($target, <<'LIST', 'a row that should be there, and one that should not');
missing near.keyed (tenant, id)=(7, 2)
missing far.keyed (tenant, id)=(7, 2)
extra near.keyed (tenant, id)=(8, 1)
extra far.keyed (tenant, id)=(8, 1)
LIST
sql($target, "DELETE FROM $_.t; SELECT ddlgate.reload_table('rep', '$_.t')") for @SIDES;
passing_ok('t', 'a reload');

sql($source, <<'SQL');
SELECT ddlgate.add_param('ext', 'TABLE near.spread, FILTER (@RANGE (1, 2));');
CREATE TABLE near.spread (id int PRIMARY KEY, code int NOT NULL UNIQUE);
INSERT INTO near.spread SELECT i, -i FROM generate_series(1, 100) i;
ALTER TABLE near.spread REPLICA IDENTITY USING INDEX spread_code_key;
ALTER TABLE near.spread ADD drawn float8 DEFAULT random();
UPDATE near.spread SET id = id + 1000 WHERE id < 50
SQL
finds_ok($target, q{}, '@RANGE goes by the primary key, whatever the replica identity, and in a rewrite');
is(sql($target, 'SELECT count(*) BETWEEN 30 AND 70 FROM near.spread'), 't', 'and takes its share');

sql($source, q{SELECT ddlgate.add_param('ext', 'TABLE far.t, COLSEXCEPT (body);')});
finds_ok($target, 'unjudged far.t column body', 'values that were sent before they were withheld');
sql($target, q{SELECT ddlgate.reload_table('rep', 'far.t')});
finds_ok($target, q{}, 'go with a reload');

# Filters on changes.
sql($source, 'CREATE TABLE near.events (id int PRIMARY KEY, tenant int, n int)');
sql($source, <<'SQL');
SELECT ddlgate.set_params('ext', 'DDL INCLUDE MAPPED
	TABLE near.events, FILTER (ON UPDATE, @AFTER (n) > @BEFORE (n)), FILTER (IGNORE INSERT, IGNORE UPDATE, n < 0);
	TABLEEXCLUDE near.spread; TABLEEXCLUDE far.t; TABLE near.*, WHERE (tenant = 7); TABLE far.*;');
INSERT INTO near.events VALUES (1, 1, 5), (2, 2, 5), (3, 3, -1), (4, 4, 1);
UPDATE near.events SET n = 3 + id * 2 - 1 WHERE id < 3;
DELETE FROM near.events WHERE id > 2
SQL
sync($target);
is(sql($target, q{SELECT string_agg(id || ':' || n, ' ' ORDER BY id) FROM near.events}),
	'1:5 2:6 4:1', 'ON and IGNORE choose the changes that are tested');
finds_ok($target, 'unjudged near.events', 'and verify says that it cannot judge those');

done_testing();
