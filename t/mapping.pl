# Mapped DDL and rows on running servers: they agree on where each table lives, and later DDL
# finds what the target's server named otherwise.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

replicate($source, $target);

# Starts a case with fresh rules. Schemas are made by hand on each side.
sub use_rules
{
	my ($params, $source_schemas, $target_schemas) = @_;

	sync($target);
	sql($source, join q{}, 'SET ddlgate.capture = off;',
		map { "CREATE SCHEMA $_;" } @{$source_schemas});
	sql($target, join q{}, map { "CREATE SCHEMA $_;" } @{$target_schemas});
	return sql($target, sprintf q{SELECT ddlgate.set_params('rep', %s)}, quote_literal($params));
}

sub on_target
{
	my ($query) = @_;

	sync($target);
	return sql($target, $query);
}

sub relations_in
{
	my ($schema) = @_;

	return on_target(<<~"SQL");
		SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
		WHERE relnamespace = '$schema'::regnamespace
		SQL
}

use_rules(<<'PARAMS', [qw(a b)], [qw(c b1)]);
IGNOREINSERTS
MAP a.*, TARGET c.*;
DDL INCLUDE MAPPED
DDLOPTIONS MAPSESSIONSCHEMA b, TARGET b1, MAPSCHEMAS
PARAMS
sql($target, q{CREATE TABLE b1.t AS SELECT 'of the target' AS x});
sql($source, q{CREATE TABLE b.t AS SELECT 'of the source' AS x; create table a.t as select * from b.t});
is(on_target('TABLE c.t'), 'of the target', 'with DDL alone, c.t is filled from b1.t');
is( sql($target, q{SELECT statement, final_statement FROM ddlgate.history WHERE objname = 'c.t'}),
	'create table a.t as select * from b.t|create table c.t as select * from b1.t',
	'history shows the statement as it was and as it ran');

use_rules(<<'PARAMS', [qw(src src1)], [qw(dst dst1)]);
MAP src.*, TARGET dst.*;
MAP src1.*, TARGET dst1.*;
DDL INCLUDE OBJNAME dst.* INCLUDE OBJNAME dst1.*
DDLOPTIONS MAPSESSIONSCHEMA src, TARGET dst
PARAMS
sql($source, <<'SQL');
SET search_path = src;
CREATE TABLE tab (x numeric);
INSERT INTO tab VALUES (7);
CREATE TABLE src1.tab AS SELECT * FROM tab;
SQL
is(on_target('SELECT * FROM dst.tab, dst1.tab'), '7|7', 'a filter on target names sees them mapped');

use_rules('MAP shop.t, TARGET store.u; MAP shop.d, TARGET store.e; MAP shop.*, TARGET store.*;'
	  . 'MAP shop.copy, TARGET store.twin;',
	['shop'], ['store']);
sql($source, <<'SQL');
SET search_path = shop;
CREATE DOMAIN d AS int CHECK (VALUE > 0);
CREATE TABLE t (id serial PRIMARY KEY, a d CHECK (a < 9) UNIQUE, b int REFERENCES t);
CREATE INDEX ON t (b);
CREATE INDEX ON t (b);
CREATE INDEX ON t (b) WHERE a > 1;
INSERT INTO t (a) VALUES (1), (2);
CREATE VIEW v AS SELECT t.id, shop.t.a FROM t;
CREATE VIEW whole AS SELECT to_json(t) FROM t;
CREATE POLICY p ON t USING (t IS NOT NULL AND t.a > 0);
CREATE TABLE w (id int PRIMARY KEY DEFAULT nextval('t_id_seq'), many _t);
ALTER TABLE t DROP CONSTRAINT t_a_check, DROP CONSTRAINT t_a_key, CLUSTER ON t_pkey;
ALTER TABLE t ALTER CONSTRAINT t_b_fkey DEFERRABLE;
CREATE INDEX IF NOT EXISTS t_b_idx ON t (b);
CREATE STATISTICS s ON a, b FROM t;
CREATE TABLE copy (LIKE t INCLUDING STATISTICS);
DROP STATISTICS copy_a_b_stat;
ALTER DOMAIN d DROP CONSTRAINT d_check;
ALTER INDEX t_b_idx1 RENAME TO second;
DROP INDEX t_b_idx2;
ALTER SEQUENCE t_id_seq INCREMENT 5;
INSERT INTO t (a) VALUES (-10), (10), (10);
SQL
is(relations_in('store'), 'second twin u u_b_idx u_id_seq u_pkey v w w_pkey whole',
	'names that the server chose lead to their counterparts');
is( sql($target, <<'SQL'), "nextval('store.u_id_seq'::regclass)|5|u_b_fkey", 'in literals too');
SELECT pg_get_expr(adbin, adrelid), seqincrement, conname FROM pg_attrdef, pg_sequence, pg_constraint
WHERE adrelid = 'store.w'::regclass AND seqrelid = 'store.u_id_seq'::regclass AND condeferrable
SQL
is( sql($target, 'TABLE store.v ORDER BY 1; TABLE store.whole'),
	sql($source, 'TABLE shop.v ORDER BY 1; TABLE shop.whole'),
	'views that use the old name of a renamed table work');

sql($source, 'ALTER TABLE shop.t ADD t int CHECK (t IS NULL)');
is( on_target(q{SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'u_t_check'}),
	'CHECK ((t IS NULL))', 'a new column is not taken for the table of its name');

sql($target, 'ALTER INDEX store.second RENAME TO ours; CREATE INDEX second ON store.w (many)');
sql($source, 'DROP INDEX shop.second');
like(
	wait_for_abend($target),
	qr/cannot map shop\.second to store\.second.*DROP INDEX shop\.second/s,
	'neither an index of another table nor one that a user named is taken for the counterpart');
sql($target, q{SELECT ddlgate.skip_ddl('rep')});

use_rules('MAP plain.*, TARGET marked.x_*;', ['plain'], ['marked']);
sql($source, <<'SQL');
CREATE TABLE plain.t (id int NOT NULL);
CREATE UNIQUE INDEX one ON plain.t (id);
CREATE INDEX two ON plain.t (id);
ALTER TABLE plain.t ADD UNIQUE USING INDEX one;
ALTER TABLE plain.t DROP CONSTRAINT one;
SQL
is(relations_in('marked'), 'x_t x_two', 'a constraint is found under the mapped name of its index');

use_rules('MAP logs.event, TARGET archive.happening;', ['logs'], [qw(logs archive)]);
sql($source, <<'SQL');
CREATE TABLE logs.event (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE logs.low PARTITION OF logs.event FOR VALUES FROM (0) TO (10) PARTITION BY LIST (id);
CREATE TABLE logs.lowest PARTITION OF logs.low DEFAULT;
INSERT INTO logs.event VALUES (1);
TRUNCATE logs.lowest;
ALTER TABLE logs.lowest RENAME TO least;
INSERT INTO logs.event VALUES (2);
SQL
is(on_target('SELECT tableoid::regclass, id FROM archive.happening'),
	'archive."least"|2', 'partitions follow their ancestor, in DDL, rows and truncates');

sql($source, <<'SQL');
CREATE TABLE logs.high (id int NOT NULL);
ALTER TABLE logs.event ATTACH PARTITION logs.high DEFAULT;
INSERT INTO logs.event VALUES (20);
SQL
like(
	wait_for_abend($target),
	qr/cannot map logs\.high to archive\.high/,
	'a table is not attached while it is elsewhere than its rows will go');
sql($target, q{ALTER TABLE logs.high SET SCHEMA archive; SELECT ddlgate.start_replicat('rep')});
is(on_target('TABLE archive.high'), '20', 'and is once it has been moved');

use_rules('MAP one.*, TARGET two.*; DDLOPTIONS _USEOWNERFORSESSION', ['one'], ['two']);
sql($target, <<'SQL');
CREATE TABLE seen (path text);
CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
	AS $$ BEGIN INSERT INTO public.seen VALUES (current_schemas(false)); END $$;
CREATE EVENT TRIGGER note ON ddl_command_end WHEN TAG IN ('CREATE VIEW') EXECUTE FUNCTION note();
ALTER EVENT TRIGGER note ENABLE ALWAYS;
SQL
sql($source, 'CREATE VIEW one.v AS SELECT 1');
is(on_target('TABLE seen'), '{two,public}', "under _USEOWNERFORSESSION the object's schema leads");

# A second source, whose public schema has the same tables as the first's.
sql($source, 'CREATE DATABASE second');
sql($source, 'CREATE EXTENSION ddlgate', 'second');
use_rules('MAP public.*, TARGET east.*;', [], [qw(east west)]);
sql($target, 'CREATE EXTENSION citext');
replicate(
	$source, $target,
	source_db     => 'second',
	replicat_name => 'west',
	replicat      => 'MAP public.*, TARGET west.*;');

for my $db (qw(app second))
{
	sql($source, <<~"SQL", $db);
		CREATE EXTENSION IF NOT EXISTS citext;
		CREATE TYPE state AS ENUM ('open');
		CREATE TABLE orders (id serial PRIMARY KEY, who citext);
		INSERT INTO orders (who) VALUES ('$db');
		ALTER TABLE orders ADD state state DEFAULT 'open';
		CREATE TABLE lines (id int REFERENCES orders, n int);
		ALTER TABLE orders RENAME who TO buyer;
		CREATE VIEW mine AS SELECT * FROM orders WHERE buyer = '\U$db\E';
		INSERT INTO orders (buyer) VALUES ('other');
		INSERT INTO lines VALUES (2, length('$db'));
		SQL
}
sync($target, 'west');
for my $pair ([qw(app east)], [qw(second west)])
{
	my ($db, $schema) = @{$pair};
	my $rows = 'TABLE orders ORDER BY 1; TABLE lines; TABLE mine';

	is( on_target("SET search_path = $schema; $rows"),
		sql($source, $rows, $db),
		"public.orders of one source feeds $schema.orders, with the target's own citext");
}

done_testing();
