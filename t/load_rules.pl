# The initial load under its three modes and the rules of both sides.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

my $RELATIONS = <<'SQL';
SELECT string_agg(oid::regclass::text, ' ' ORDER BY oid::regclass::text) FROM pg_class
WHERE relkind IN ('r', 'p', 'v', 'm') AND oid >= 16384 AND relnamespace <> 'ddlgate'::regnamespace
SQL

sql($_, 'CREATE ROLE grocer') for $source, $target;
sql($source, <<'SQL');
CREATE ROLE shopper PASSWORD 'from the source';
CREATE SCHEMA shop AUTHORIZATION grocer;
CREATE SCHEMA hr;
CREATE TABLE hr.wage (amount int);
INSERT INTO hr.wage VALUES (1);
SET ROLE grocer;
CREATE TABLE shop.item (id serial PRIMARY KEY, name text, cost int);
INSERT INTO shop.item (name, cost) VALUES ('fig', 1), ('nut', 2);
CREATE INDEX item_name ON shop.item (name);
CREATE TABLE shop.sale (day int PRIMARY KEY, item int) PARTITION BY LIST (day);
CREATE TABLE shop.monday PARTITION OF shop.sale FOR VALUES IN (1);
CREATE TABLE shop.tuesday PARTITION OF shop.sale FOR VALUES IN (2);
INSERT INTO shop.sale VALUES (1, 1), (2, 2);
CREATE MATERIALIZED VIEW shop.stock AS SELECT id FROM shop.item;
SQL

# Loads into a new database of that name, after running a script there.
sub load
{
	my ($db, $script, %option) = @_;

	sql($target, "CREATE DATABASE $db");
	sql($target, "CREATE EXTENSION ddlgate; $script", $db);
	replicate($source, $target, initial_load => 'all', extract_name => $db, target_db => $db, %option);
	return;
}

sub synced
{
	my ($db, $query) = @_;

	sync($target, 'rep', $db);
	return sql($target, $query, $db);
}

sub finish
{
	my ($db) = @_;

	sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);
	return;
}

load('no_ddl', q{}, extract => 'TABLE shop.item, COLSEXCEPT (cost); TABLE shop.sale;',
	replicat => 'MAP shop.item, TARGET report.goods; MAP shop.sale, TARGET report.sold;');
is( synced('no_ddl', $RELATIONS),
	'report.goods report.monday report.sold report.tuesday',
	'an extract without DDL brings its tables, mapped, into a new schema');
is( synced('no_ddl', <<'SQL'), "1|fig|\n2|nut|\n3|new|\n2\ngrocer", 'with rows, sequence and owner');
INSERT INTO report.goods (name) VALUES ('new');
TABLE report.goods;
SELECT count(*) FROM report.sold;
SELECT nspowner::regrole FROM pg_namespace WHERE nspname = 'report';
SQL
finish('no_ddl');

load('filtered', q{},
	extract  => "DDL INCLUDE MAPPED EXCLUDE OBJTYPE 'INDEX'\nDDLSUBST 'cost integer' WITH 'cost bigint'\nTABLE shop.*;",
	replicat => "DDL INCLUDE ALL OPTYPE CREATE EXCLUDE OBJNAME 'stock'\n"
	  . "DDLSUBST 'name text' WITH 'label text'\n"
	  . 'MAP shop.*, TARGET shop.*; MAP shop.item, TARGET shop.item, COLMAP (USEDEFAULTS, label = name);');
is( synced('filtered', $RELATIONS),
	'shop.item shop.monday shop.sale shop.tuesday',
	'the filters of both sides hold');
is( synced('filtered', <<'SQL'), 'fig|bigint||grocer', 'and DDLSUBST and COLMAP; an owner follows its CREATE');
SELECT label, pg_typeof(cost), to_regclass('shop.item_name'), relowner::regrole
FROM shop.item, pg_class WHERE id = 1 AND oid = 'shop.item'::regclass
SQL
is(sql($target, q{SELECT to_regrole('shopper')}), q{}, 'roles that the rules leave out do not come');
finish('filtered');

load('bare', q{}, initial_load => 'schema', extract => "DDL INCLUDE ALL\nDDLOPTIONS NOREPLICATEPASSWORD\nTABLE *.*;");
is(synced('bare', 'SELECT count(*) FROM shop.item'), 0, '"schema" brings no rows');
is(sql($target, q{SELECT rolpassword IS NULL FROM pg_authid WHERE rolname = 'shopper'}),
	't', 'NOREPLICATEPASSWORD holds');
finish('bare');

replicate($source, $target, initial_load => 'data', target_db => 'bare');
is(synced('bare', 'SELECT count(*) FROM shop.item, shop.sale, shop.stock'),
	8, '"data" fills tables and materialized views');
finish('bare');

load('occupied', <<'SQL', extract => 'TABLE shop.item;');
CREATE SCHEMA shop;
CREATE TABLE shop.item (extra int DEFAULT 9, name text, id int);
INSERT INTO shop.item VALUES (0, 'mine', 0);
SQL
like(wait_for_abend($target, 'rep', 'occupied'),
	qr/table shop\.item already holds rows/, 'a table that holds rows stops the load');
is(sql($target, 'TABLE shop.item', 'occupied'), '0|mine|0', 'and is left alone');
sql($target, q{DELETE FROM shop.item; SELECT ddlgate.start_replicat('rep')}, 'occupied');
is(synced('occupied', 'TABLE shop.item'), "9|fig|1\n9|nut|2", 'an empty one is filled as it is');
finish('occupied');

load('flat', 'CREATE SCHEMA shop; CREATE TABLE shop.sale (day int)', extract => 'TABLE shop.sale;');
is(synced('flat', "$RELATIONS; SELECT count(*) FROM shop.sale"), "shop.sale\n2",
	q{and takes the rows of the source's partitions});
finish('flat');

# A configuration table, as an extension's script would leave it.
my $CONFIGURED = <<'SQL';
CREATE EXTENSION citext;
CREATE TABLE hr.setting (name text PRIMARY KEY, own boolean);
INSERT INTO hr.setting VALUES ('shipped', false);
ALTER EXTENSION citext ADD TABLE hr.setting;
UPDATE pg_extension SET extconfig = ARRAY['hr.setting'::regclass::oid], extcondition = '{WHERE own}'
WHERE extname = 'citext';
SQL
sql($source, "$CONFIGURED INSERT INTO hr.setting VALUES ('added', true)");
load('configured', "CREATE SCHEMA hr; $CONFIGURED", extract => 'TABLE hr.setting;');
is(synced('configured', 'TABLE hr.setting'), "shipped|f\nadded|t",
	q{of an extension's table, the users' own rows come});
finish('configured');

load('picky', <<'SQL', extract => 'TABLE shop.item;', replicat => "REPERROR (23514, IGNORE)\nMAP *.*, TARGET *.*;");
CREATE SCHEMA shop;
CREATE TABLE shop.item (id int CHECK (id > 1));
SQL
is(synced('picky', 'TABLE shop.item'), 2, 'REPERROR holds');
finish('picky');

load('lacking', q{}, extract => 'TABLE shop.stock; TABLE hr.wage;');
like(wait_for_abend($target, 'rep', 'lacking'), qr/"shop\.item" does not exist/,
	'a statement that fails abends');
is(sql($target, $RELATIONS, 'lacking'), q{}, 'and nothing of the load is left');
sql($target, q{SELECT ddlgate.skip_ddl('rep')}, 'lacking');
is(synced('lacking', $RELATIONS), 'hr.wage', 'skip_ddl goes past it');

done_testing();
