# The initial load turns an empty database into a following copy.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', other_version => 1);
my $target = new_server('target');

sql($source, <<'SQL');
CREATE ROLE keeper LOGIN PASSWORD 'bees; in ''the'' attic' CONNECTION LIMIT 7 VALID UNTIL '2099-01-01';
CREATE ROLE "Hive Staff" NOINHERIT CREATEDB;
CREATE ROLE guest;
GRANT "Hive Staff" TO keeper WITH ADMIN OPTION;
GRANT pg_monitor TO guest;
COMMENT ON ROLE keeper IS 'wears a veil';
ALTER ROLE keeper SET search_path = "$user", "Odd, ""schema""", public;
ALTER ROLE keeper SET work_mem = '9MB';
ALTER ROLE guest IN DATABASE app SET datestyle = 'SQL, DMY';
ALTER DATABASE app OWNER TO keeper;
ALTER DATABASE app SET standard_conforming_strings = off;
COMMENT ON DATABASE app IS 'an apiary';
REVOKE TEMPORARY ON DATABASE app FROM PUBLIC;

SET ROLE keeper;
CREATE EXTENSION hstore VERSION '1.4';
RESET ROLE;
CREATE EXTENSION postgres_fdw;
CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw;
CREATE USER MAPPING FOR guest SERVER far OPTIONS (user 'visitor');

CREATE SCHEMA "Odd, ""schema""" AUTHORIZATION "Hive Staff";
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE hive (
    id serial PRIMARY KEY, mood mood, note text DEFAULT 'back\slash', traits hstore, gone int,
    twice int GENERATED ALWAYS AS (id * 2) STORED);
ALTER TABLE hive DROP gone;
ALTER TABLE hive ALTER note SET (n_distinct = 5);
INSERT INTO hive (mood, note, traits) VALUES
    ('calm', E'tab\t newline\n return\r back\\ \b\f\013', 'a=>b'), (NULL, '\N', NULL),
    ('cross', '', ''), ('calm', NULL, NULL), ('calm', repeat('é\.', 5000), NULL);
CREATE TABLE "Odd, ""schema"""."semi;colon
 table" ("select" int PRIMARY KEY GENERATED ALWAYS AS IDENTITY, hive int REFERENCES hive,
         at timestamptz, span interval, ratio float8, raw bytea);
INSERT INTO "Odd, ""schema"""."semi;colon
 table" VALUES (DEFAULT, 1, '2020-03-04 05:06+07', '-1 day 2 hours', 0.1 + 0.2, '\x005c');
CREATE TABLE plain (a text, b bigint, c char(3), d varchar, e date);
INSERT INTO plain VALUES (E'é\t\\N', -1, 'x', '', 'infinity'), (NULL, NULL, NULL, NULL, NULL);
CREATE TABLE vacant (LIKE plain);
CREATE TABLE bare ();
INSERT INTO bare SELECT FROM generate_series(1, 3);
CREATE TABLE frame (id int, cells int);
CREATE TABLE deep_frame (depth int) INHERITS (frame);
ALTER TABLE deep_frame ALTER cells SET NOT NULL;
INSERT INTO frame VALUES (1, NULL);
INSERT INTO deep_frame VALUES (2, 20, 200);
CREATE TABLE harvest (year int PRIMARY KEY, kilos numeric) PARTITION BY RANGE (year);
CREATE TABLE harvest_old PARTITION OF harvest FOR VALUES FROM (MINVALUE) TO (2000);
CREATE TABLE harvest_new PARTITION OF harvest DEFAULT;
INSERT INTO harvest VALUES (1999, 1.5), (2024, 2.5);
CREATE UNLOGGED TABLE scratch AS SELECT 1 AS n;

CREATE FUNCTION size_of(n int) RETURNS text LANGUAGE sql
BEGIN ATOMIC SELECT 1; SELECT CASE WHEN n > 1 THEN 'big;' ELSE 'small' END; END;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE E'no;
\\restrict 1'; END $$;
CREATE TRIGGER sealed BEFORE INSERT ON frame FOR EACH ROW EXECUTE FUNCTION refuse();
ALTER TABLE frame ENABLE ALWAYS TRIGGER sealed;
CREATE FUNCTION doubled(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT n * 2';
CREATE FUNCTION needs_path(n int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT doubled(n)';
CREATE TABLE derived (n int, m int GENERATED ALWAYS AS (needs_path(n)) STORED);
INSERT INTO derived VALUES (4);
CREATE RULE twice AS ON DELETE TO bare DO ALSO (NOTIFY one; NOTIFY two);
CREATE MATERIALIZED VIEW z_total AS SELECT year, kilos FROM harvest;
CREATE VIEW totals AS SELECT * FROM z_total;
CREATE MATERIALIZED VIEW a_grand AS SELECT * FROM totals;
CREATE MATERIALIZED VIEW unfilled AS SELECT 1 AS n WITH NO DATA;

ALTER TABLE hive OWNER TO guest, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY nothing ON hive USING (false);
GRANT SELECT ON pg_statistic TO keeper;
GRANT SELECT ON harvest TO keeper WITH GRANT OPTION;
SET ROLE keeper;
GRANT SELECT (year) ON harvest TO guest;
RESET ROLE;
ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT SELECT ON TABLES TO guest;
SQL

# From version 17 a function in an index or a materialized view gets no search_path anywhere.
sql($source, <<'SQL') if $target->pg_version < 17;
CREATE FUNCTION run_needs_path(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
    AS 'BEGIN RETURN doubled(n); END';
CREATE INDEX ON frame (run_needs_path(id));
CREATE MATERIALIZED VIEW pathless AS SELECT needs_path(1);
SQL

replicate($source, $target, initial_load => 'all');
same_ok($source, $target, 'definitions, roles, rows and sequences arrive');

my $extension = q{SELECT extversion, extowner::regrole FROM pg_extension WHERE extname = 'hstore'};
is(sql($target, $extension), '1.4|keeper', 'an extension keeps its version and owner');
is(sql($target, 'SELECT count(*) FROM scratch'), 0, 'an unlogged table gets no rows');
is(sql($target, q{SELECT relreplident FROM pg_class WHERE relname = 'frame'}),
	'd', 'the replica identity that the extract forced is left out');
is( sql($target, <<'SQL'), 'done|5', 'pg_monitor sees the progress');
SET ROLE guest;
SELECT state, rows_copied FROM ddlgate.load_progress WHERE table_name = 'public.hive';
SQL

sql($source, <<'SQL');
ALTER TABLE hive ADD COLUMN queen text DEFAULT 'Bea';
INSERT INTO hive DEFAULT VALUES;
UPDATE frame SET cells = 7;
SET ROLE keeper;
ALTER EXTENSION hstore UPDATE TO '1.5';
SQL
same_ok($source, $target, 'the stream goes on from there');

sql($source, q{CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0});
sql($source, <<'SQL', 'latin');
SET client_encoding = UTF8;
CREATE EXTENSION ddlgate;
CREATE TABLE "ruché" ("clé" serial PRIMARY KEY, nom text DEFAULT 'Süß');
INSERT INTO "ruché" DEFAULT VALUES;
SQL
sql($target, 'CREATE DATABASE latin');
sql($target, 'CREATE EXTENSION ddlgate', 'latin');
my %latin = (source_db => 'latin', target_db => 'latin');
replicate($source, $target, initial_load => 'all', %latin);
same_ok($source, $target, 'from another encoding', %latin);

# Two databases of one server share their roles.
my $conninfo = quote_literal(conninfo($target));
sql($target, q{CREATE DATABASE twin; SELECT ddlgate.add_extract('ext', 'DDL; TABLE *.*;')});
sql($target, "CREATE EXTENSION ddlgate; SELECT ddlgate.add_replicat('rep', $conninfo, 'ext')",
	'twin');
same_ok($target, $target, 'a load within one server', target_db => 'twin');

done_testing();
