# A load's definitions, beside DDL on the source: it is in nobody's way, and starts over only if the
# DDL can have changed what it was sent.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

# A stand-in for pg_dump that counts its runs. At the first, it runs a script on the source before
# the real one and another after it.
my $folder = PostgreSQL::Test::Utils::tempdir_short();
my $bin    = $target->config_data('--bindir');
my $psql   = "'$bin/psql' -Xq -v ON_ERROR_STOP=1 -d \"" . $source->connstr('app') . '"';
append_to_file("$folder/pg_dump", <<"SH");
#!/bin/sh
[ "\$1" = --version ] && exec '$bin/pg_dump' --version
cd '$folder'
once() { [ ! -e \$1 ] || { mv \$1 now; $psql -f now >&2 || echo \$1 >> runs; }; }
echo run >> runs
once before
'$bin/pg_dump' "\$@" || exit
once after
SH
chmod oct 700, "$folder/pg_dump" or BAIL_OUT('chmod failed');
sql($target, "ALTER SYSTEM SET ddlgate.pg_dump = '$folder/pg_dump'; SELECT pg_reload_conf()");
wait_until($target, 'SHOW ddlgate.pg_dump', "$folder/pg_dump");

my $SHOP = 'DDL INCLUDE MAPPED; TABLE shop.*;';
my $db   = 'load0';

sub begin_load
{
	my (%option) = @_;

	unlink "$folder/runs";
	append_to_file("$folder/$_", $option{$_}) for grep { $option{$_} } qw(before after);
	$db++;
	sql($target, "CREATE DATABASE $db");
	sql($target, 'CREATE EXTENSION ddlgate;' . ($option{prepare} // q{}), $db);
	replicate(
		$source, $target,
		initial_load => 'all',
		extract      => $option{extract} // $SHOP,
		extract_name => $db,
		target_db    => $db);
	return;
}

sub shop_of
{
	my ($node, $name) = @_;
	my ($dump) = PostgreSQL::Test::Utils::run_command(
		[ "$bin/pg_dump", '--schema-only', '--schema=shop', $node->connstr($name) ]);

	# The dump prints DEFAULT NULL for a child that has no default, too.
	return $dump =~ s/^(\\|--).*//mgr . sql($node, <<~'SQL', $name);
		SELECT adrelid::regclass::text FROM pg_attrdef WHERE adrelid::regclass::text ~ '^shop' ORDER BY 1
		SQL
}

# Two tests: the definitions are equal, and pg_dump ran so many times.
sub end_load
{
	my ($runs, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sync($target, 'rep', $db);
	is(shop_of($target, $db), shop_of($source, 'app'), "equal after $name");
	is(slurp_file("$folder/runs"), "run\n" x $runs, "in $runs attempt(s)");
	sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);
	sql($source, "SELECT ddlgate.drop_extract('$db')");
	return;
}

sql($source, <<'SQL');
CREATE ROLE clerk;
CREATE SCHEMA shop;
CREATE TYPE shop.size AS ENUM ('small', 'large');
CREATE DOMAIN shop.amount AS int;
CREATE DOMAIN shop.price AS shop.amount;
CREATE DOMAIN shop.fee AS shop.price;
ALTER DOMAIN shop.amount SET DEFAULT 7;
CREATE TABLE shop.item (id serial PRIMARY KEY, size shop.size DEFAULT 'small', price shop.price);
CREATE INDEX by_size ON shop.item (size);
CREATE INDEX by_price ON shop.item (price);
CREATE TABLE shop.tariff (fee shop.amount DEFAULT 1 PRIMARY KEY, code varchar(3) DEFAULT 'a');
CREATE TABLE shop.special (PRIMARY KEY (fee)) INHERITS (shop.tariff);
ALTER TABLE shop.special ALTER fee DROP DEFAULT, ALTER code DROP DEFAULT;
CREATE TABLE shop.toll (fee shop.amount DEFAULT 1) PARTITION BY LIST (fee);
CREATE TABLE shop.toll_rest (fee shop.amount PRIMARY KEY);
ALTER TABLE shop.toll ATTACH PARTITION shop.toll_rest DEFAULT;
CREATE TABLE shop.note (id int PRIMARY KEY, body text);
CREATE VIEW shop.aliased AS SELECT a FROM shop.note n (a);
CREATE FUNCTION shop.pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TABLE item (id serial PRIMARY KEY, size int CHECK (size > 0), shop int REFERENCES shop.item);
CREATE TABLE "odd|""(.*" (id int GENERATED ALWAYS AS IDENTITY) PARTITION BY LIST (id);
CREATE TABLE odd_part PARTITION OF "odd|""(.*" DEFAULT;
CREATE VIEW items AS SELECT * FROM item;
CREATE TABLE locked ();
CREATE TABLE published ();
CREATE PUBLICATION feed FOR TABLE published;
SQL

begin_load(
	before => <<'SQL',
DROP TABLE item, "odd|""(.*" CASCADE;
CREATE TABLE item (id serial PRIMARY KEY);
BEGIN; LOCK locked; PREPARE TRANSACTION 'locked';
SQL
	after => q{COMMIT PREPARED 'locked'; ALTER TABLE locked RENAME TO unlocked});
end_load(1, 'DDL on what is not captured');
is(sql($target, q{SELECT string_agg(typname, ' ') FROM pg_type WHERE typtype = 'd' AND typdefault = '7'}, $db),
	'amount', 'a domain does not gain the default that its base got later');

begin_load(before => <<'SQL');
ALTER TABLE shop.item ADD colour text, ADD CHECK (id > 0), ALTER price SET DEFAULT 3;
GRANT SELECT ON shop.item TO PUBLIC;
GRANT UPDATE (size) ON shop.item TO PUBLIC;
COMMENT ON TABLE shop.item IS 'for sale';
CREATE TRIGGER pass BEFORE INSERT ON shop.item FOR EACH ROW EXECUTE FUNCTION shop.pass();
CREATE OR REPLACE FUNCTION shop.pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
CREATE INDEX ON shop.note (body);
ALTER SEQUENCE shop.item_id_seq INCREMENT 2;
ALTER TYPE shop.size ADD VALUE 'medium' BEFORE 'large';
ALTER ROLE postgres PASSWORD 'other';
TRUNCATE shop.note;
VACUUM FULL shop.item;
SQL
end_load(1, 'DDL that pg_dump does not see');

for my $case (
	[ 'a dropped index',         'DROP INDEX shop.by_size' ],
	[ q{an index's new options}, 'ALTER INDEX shop.by_price SET (fillfactor = 50)' ],
	[ 'a renamed table',         'ALTER TABLE shop.item RENAME TO article' ],
	[ 'a renamed label',         q{ALTER TYPE shop.size RENAME VALUE 'small' TO 'tiny'} ],
	[ 'a column among aliases',  'ALTER TABLE shop.note ADD author text' ],
	[
		'a name that is changed back',
		'ALTER TABLE shop.article RENAME price TO cost',
		'ALTER TABLE shop.article RENAME cost TO price'
	])
{
	begin_load(before => $case->[1], after => $case->[2]);
	end_load(2, $case->[0]);
}

# pg_dump holds shop.article while it waits for shop.note.
begin_load(before => q{BEGIN; LOCK shop.note; PREPARE TRANSACTION 'migration'});
eventually_is(
	$target, q{SELECT s::text ~ 'a lock on shop.note, behind prepared' FROM ddlgate.status s},
	't', 'the status names what pg_dump waits for', $db);
is(sql_error($source, q{SET lock_timeout = '15s'; BEGIN; LOCK shop.article; COMMIT}),
	q{}, 'pg_dump gives way');
sql($source, q{COMMIT PREPARED 'migration'});
end_load(2, 'giving way');

sql($source, <<'SQL');
CREATE MATERIALIZED VIEW shop.renamed AS SELECT 1 AS n;
CREATE MATERIALIZED VIEW shop.dropped AS SELECT 2 AS n;
INSERT INTO shop.note VALUES (1);
SQL
begin_load(prepare => <<'SQL');
CREATE SCHEMA shop;
CREATE TABLE shop.note (id int PRIMARY KEY, body text, author text);
BEGIN; LOCK shop.note IN SHARE MODE; PREPARE TRANSACTION 'gate';
SQL
wait_until($target, q{SELECT to_regclass('shop.dropped') IS NOT NULL}, 't', $db);
sql($source, 'DROP MATERIALIZED VIEW shop.dropped; ALTER MATERIALIZED VIEW shop.renamed RENAME TO kept');
sql($target, q{COMMIT PREPARED 'gate'}, $db);
sync($target, 'rep', $db);
is(sql($target, q{SELECT n, to_regclass('shop.dropped') FROM shop.kept}, $db),
	'1|', 'materialized views may be renamed and dropped before they are filled');
sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);

# The mark that a replicat of the source would leave while it fills a table in parts.
sql($source, "INSERT INTO ddlgate.load_object (process, classid, objid) VALUES ('$db', 3, 'shop.note'::regclass)");
begin_load();
eventually_is($target, q{SELECT last_error ~ 'shop.note has no valid indexes yet' AND state <> 'abended' FROM ddlgate.status},
	't', 'a table that the source is still loading is waited for', $db);
sql($source, 'DELETE FROM ddlgate.load_object');
sync($target, 'rep', $db);
sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);

# What a parent's DROP COLUMN leaves in a partition whose detach is pending.
my $ORPHAN = q{UPDATE pg_attribute SET attislocal = false, attinhcount = 1 WHERE attnum = 1 AND attrelid = };
sql($source, "$ORPHAN 'item'::regclass; $ORPHAN 'shop.note'::regclass");
begin_load();
like(
	wait_for_abend($target, 'rep', $db),
	qr/pg_dump leaves out column "id" of table shop\.note/,
	'a column that pg_dump would lose is refused, if its table is captured');

done_testing();
