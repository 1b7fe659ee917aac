# What the source lawfully holds, the same definition takes on the target.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;", replicat => "DDL INCLUDE ALL\nMAP *.*, TARGET *.*;");

$pair->source(<<'SQL');
CREATE DOMAIN mail AS text;
CREATE DOMAIN work_mail AS mail;
CREATE DOMAIN known AS int NOT NULL;
CREATE TYPE contact AS (gone int, addresses work_mail[]);
ALTER TYPE contact DROP ATTRIBUTE gone;
CREATE TABLE older (n int, m mail, c contact, cs contact[]);
INSERT INTO older VALUES (1, 'nobody', ROW('[2:3]={x,NULL}'), ARRAY[ROW('{"a \"b\""}')::contact, NULL]);
CREATE TABLE newer (LIKE older);
INSERT INTO newer TABLE older;
ALTER DOMAIN mail ADD CHECK (VALUE LIKE '%@%') NOT VALID;
ALTER TYPE contact ADD ATTRIBUTE k known;
INSERT INTO newer TABLE older;
UPDATE newer SET n = 2;
ALTER TABLE newer ADD r float8 DEFAULT random();
SQL
$pair->agree('newer', "values older than their domain's constraints, at any depth");

$pair->source(<<'SQL');
CREATE TYPE span AS (low int, high int);
CREATE DOMAIN spans AS span[] CHECK (VALUE::text NOT IN ('{(1)}', '{"(1,)"}'));
CREATE TABLE altered (id int PRIMARY KEY, n int, s spans);
INSERT INTO altered VALUES (1, 1, '{"(1,2)"}');
ALTER TYPE span DROP ATTRIBUTE high;
UPDATE altered SET n = 2;
ALTER TYPE span ADD ATTRIBUTE top int;
UPDATE altered SET n = 3;
SQL
$pair->agree('altered', "a value that fails its domain's check since its type lost or gained an attribute");

$pair->rows(q{ALTER DOMAIN mail ADD CONSTRAINT own CHECK (VALUE <> 'y@y') NOT VALID});
$pair->abends(q{INSERT INTO newer (c.addresses) VALUES ('{y@y}')},
	qr/work_mail violates check constraint "own"/, "the target's own constraint still holds");
$pair->skip_transaction;

$pair->source(<<'SQL');
CREATE TABLE event (
	made timestamptz DEFAULT now() CHECK (made <= now()) CHECK (made >= now()),
	tenant text CONSTRAINT mine CHECK (tenant = current_setting('app.tenant')));
SQL
$pair->rows(<<'SQL');
ALTER TABLE event ADD CONSTRAINT past CHECK (made <= now());
SELECT ddlgate.stop_replicat('rep');
SQL
my $WALSENDERS = () = slurp_file($pair->{source}->logfile) =~ /starting logical decoding/g;
$pair->resume;
$pair->source("SET app.tenant = 'x';" . q{INSERT INTO event (tenant) VALUES ('x');} x 2000);
$pair->target_is('SELECT count(*) FROM event', 2000, 'checks on the clock and on a setting');
is(scalar(() = slurp_file($pair->{source}->logfile) =~ /starting logical decoding/g) - $WALSENDERS,
	1, 'on one connection, though the target has such a check of its own');

$pair->source(<<'SQL');
CREATE TABLE offer (id int PRIMARY KEY, due timestamptz CHECK (due >= now()));
INSERT INTO offer VALUES (1, now());
ALTER TABLE offer ADD r float8 DEFAULT random();
ALTER TABLE offer SET UNLOGGED;
ALTER TABLE offer SET LOGGED;
SQL
$pair->agree('offer', 'a rewrite of rows that such a check would no longer take');

$pair->source('ALTER TABLE offer ALTER r TYPE numeric USING random()');
$pair->agree('offer', 'also one that converts another column');
$pair->target('ALTER TABLE offer ADD mine int');
$pair->source('ALTER TABLE offer ADD s float8 DEFAULT random()');
$pair->agree('(SELECT id, due, r, s FROM offer)', 'or that updates a table with a column of its own');

$pair->abends(q{SET app.tenant = 'x'; ALTER TABLE event ADD CHECK (tenant >= current_setting('app.tenant'))},
	qr/unrecognized configuration parameter "app.tenant"/, 'a statement that validates rows lacks a custom setting');
$pair->skip_transaction;

$pair->source(<<'SQL');
CREATE TABLE a (); CREATE TABLE b (); CREATE TABLE c (); CREATE TABLE d ();
CREATE TABLE keyless (what regclass, types regtype[], n int);
CREATE TABLE keyed (what regclass PRIMARY KEY, n int);
INSERT INTO keyless VALUES ('a', '{a,int}', 1), ('b', '{b}', 2), ('keyed', '{}', 3);
INSERT INTO keyed VALUES ('a', 1), ('c', 3), ('d', 4);
DROP TABLE a, b;
UPDATE keyless SET n = 10 WHERE n = 1;
DELETE FROM keyless WHERE n = 2;
UPDATE keyed SET n = 10 WHERE n = 1;
DELETE FROM keyed WHERE n = 10;
CREATE TEMP TABLE brief ();
INSERT INTO keyless VALUES ('brief', '{brief}', 4);
SQL
$pair->target_is('SELECT n FROM keyless UNION ALL SELECT -n FROM keyed ORDER BY 1',
	'-4 -3 3 4 10', 'rows are found by the names of objects that are gone');

my $taken = $pair->target(q{CREATE TABLE unrelated (); SELECT 'unrelated'::regclass::oid});
$pair->source("INSERT INTO keyless SELECT $taken, NULL, 5 WHERE ${taken}::regclass::text = '$taken'");
$pair->target_is(q{SELECT what::text ~ '^\d+$' FROM keyless WHERE n = 5}, 't', 'none comes to name another object');

$pair->abends('DROP TABLE c, d; DELETE FROM keyed WHERE n = 3',
	qr/several rows .* names an object which is gone/, 'two such keys cannot be told apart');
$pair->skip_transaction;

# Older minor releases leave such a constraint after a concurrent detach. Its OID means nothing here.
my $parent = $pair->source(<<'SQL');
CREATE TABLE hashed (id int) PARTITION BY HASH (id);
SELECT 'hashed'::regclass::oid;
SQL
$pair->source(<<"SQL");
CREATE TABLE detached (id int CHECK (satisfies_hash_partition('$parent'::oid, 1, 0, id)));
INSERT INTO detached VALUES (1);
DROP TABLE hashed;
ALTER TABLE detached ADD r float8 DEFAULT random();
SQL
$pair->agree('detached', 'rows and a rewrite pass a hash bound whose table is gone');

SKIP:
{
	skip 'NOT NULL cannot be NOT VALID before 18', 1 if $pair->{source}->pg_version < 18;
	$pair->source(<<~'SQL');
		CREATE TABLE holes (id int PRIMARY KEY CHECK (id > 0), c int);
		INSERT INTO holes VALUES (1, NULL), (2, 2);
		ALTER TABLE holes ADD NOT NULL c NOT VALID;
		ALTER TABLE holes ADD r float8 DEFAULT random();
		SQL
	$pair->agree('holes', 'a rewrite keeps a null that is older than its constraint');
}

$pair->rows(q{SELECT ddlgate.drop_replicat('rep')});
$pair->source(<<'SQL');
CREATE TABLE aged (id int PRIMARY KEY, due timestamptz CHECK (due >= now()));
INSERT INTO aged VALUES (1, now());
SQL
replicate($pair->{source}, $pair->{target}, extract_name => 'aged', extract => "DDL INCLUDE MAPPED\nTABLE public.aged;",
	initial_load => 'all');
$pair->agree('aged', 'a load of a row that has aged');
$pair->source(<<'SQL');
ALTER TABLE aged ADD r float8 DEFAULT random();
ALTER TABLE aged SET UNLOGGED;
ALTER TABLE aged SET LOGGED;
SQL
$pair->agree('aged', 'and its rewrites');

$pair->rows(<<'SQL');
SELECT ddlgate.drop_replicat('rep');
CREATE ROLE writer;
GRANT ALL ON aged TO writer;
ALTER TABLE aged ENABLE ROW LEVEL SECURITY;
CREATE POLICY everything ON aged USING (true);
SQL
replicate($pair->{source}, $pair->{target}, extract_name => 'guarded', extract => 'TABLE public.aged;', run_as => 'writer');
$pair->abends('INSERT INTO aged VALUES (2, now())', qr/violates check constraint "aged_due_check"/,
	'under row security a check cannot be waived');
$pair->resume('ALTER ROLE writer BYPASSRLS');
$pair->agree('aged', 'until the role may bypass it');

done_testing;
