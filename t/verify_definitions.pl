# verify compares definitions by their meaning, and gives both sides of those that differ.
use strict;
use warnings;

use DdlGate;
use DdlGate::Verify qw(verify listed finds_ok);
use Test::More;

my $source = new_server('source', other_version => 1);
my $target = new_server('target');

my $SCHEMA = <<'SQL';
CREATE SCHEMA s;
SET search_path = s;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text COLLATE "C");
CREATE DOMAIN positive AS int DEFAULT 1 CONSTRAINT above CHECK (VALUE > 0);
CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v varchar(10) DEFAULT 'x' NOT NULL,
	m mood, n int, "Odd name" text, CONSTRAINT known CHECK (v IN ('x', 'y')));
CREATE TABLE u (id int CONSTRAINT fk REFERENCES t, at date DEFAULT NULL::date) PARTITION BY HASH (id);
CREATE TABLE u0 PARTITION OF u FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE INDEX lower_v ON t (lower(v)) WHERE n > 0;
CREATE INDEX ON u (at);
CREATE VIEW v AS SELECT id, v FROM t WHERE m = 'glad' AND v IN ('x', 'y');
CREATE MATERIALIZED VIEW mv AS SELECT count(*) FROM t JOIN u USING (id);
CREATE FUNCTION f(int) RETURNS int LANGUAGE sql RETURN $1 + 1;
CREATE FUNCTION f(mood) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION noted() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE AGGREGATE total(int) (SFUNC = int4pl, STYPE = int);
CREATE TRIGGER noted BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION noted();
CREATE POLICY mine ON t USING (n = 1);
CREATE SEQUENCE counter INCREMENT 2;
CREATE TABLE w (id serial REFERENCES t);
CREATE RULE stay AS ON DELETE TO w DO INSTEAD NOTHING;
GRANT ALL ON t TO reader;
GRANT SELECT (id) ON v TO reader;
SQL

sql($source, "CREATE ROLE reader; $SCHEMA");
replicate($source, $target, initial_load => 'all');
finds_ok($target, q{}, 'loaded definitions are the same');
sql($source, "DROP SCHEMA s CASCADE; $SCHEMA");
finds_ok($target, q{}, 'and so are streamed ones');

sql($target, <<'SQL');
ALTER TABLE s.t ADD own int DEFAULT 1 CHECK (own > 0);
CREATE INDEX ON s.t (n);
SQL
finds_ok($target, q{}, q{the target's own columns and indexes are no differences});

sql($target, <<'SQL');
SET search_path = s;
ALTER TYPE mood ADD VALUE 'mad';
ALTER TYPE pair ADD ATTRIBUTE c int;
ALTER DOMAIN positive DROP CONSTRAINT above;
ALTER TABLE t ALTER v SET DEFAULT 'y', DROP "Odd name", DROP CONSTRAINT known, ADD CONSTRAINT more CHECK (n < 9),
	DISABLE TRIGGER noted, ENABLE ROW LEVEL SECURITY;
ALTER TABLE u DROP CONSTRAINT fk;
ALTER TABLE u0 OWNER TO reader;
DROP INDEX lower_v;
CREATE OR REPLACE VIEW v AS SELECT id, v FROM t;
CREATE OR REPLACE FUNCTION f(int) RETURNS int LANGUAGE sql RETURN $1 + 2;
CREATE FUNCTION f(text) RETURNS int LANGUAGE sql RETURN 1;
DROP AGGREGATE total(int);
CREATE TRIGGER again AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION noted();
ALTER POLICY mine ON t USING (n = 2);
ALTER SEQUENCE counter INCREMENT 3;
REVOKE DELETE ON t FROM reader;
GRANT USAGE ON SCHEMA s TO reader;
CREATE TABLE stray ();
ALTER TABLE w DISABLE TRIGGER ALL, DISABLE RULE stay, ADD must int NOT NULL;
ALTER SEQUENCE w_id_seq CACHE 9 OWNED BY NONE;
SQL
finds_ok($target, <<'LIST', 'each part that differs is one row', 'repair => true');
definition s.mood type
definition s.pair type
definition s.positive constraint above
definition s.t column v
definition s.t column Odd name
definition s.t constraint known
definition s.t constraint more
definition s.t trigger state noted
definition s.t row security
definition s.u constraint fk
definition s.u0 owner
definition s.t index lower_v
definition s.v view
definition s.f function (integer)
definition s.f function (text)
definition s.total aggregate (integer)
definition s.t trigger again
definition s.t policy mine
definition s.counter sequence
definition s.t grant to reader
definition s grant to reader
definition s.stray table
definition s.w constraint triggers
definition s.w rule state stay
unjudged s.w column must
definition s.w_id_seq sequence
definition s.w_id_seq owning column
LIST
is(listed($target, 'repaired'), q{}, 'repair leaves them');
is(sql($target, q{SELECT detail FROM ddlgate.differences WHERE key = 'column v'}), <<'TEXT' =~ s/\n\z//r, 'detail has both sides');
source: ALTER TABLE s.t ADD COLUMN v character varying(10) DEFAULT ('x'::character varying) NOT NULL
target: ALTER TABLE s.t ADD COLUMN v character varying(10) DEFAULT ('y'::character varying) NOT NULL
TEXT
finds_ok($target, "definition s.u constraint fk\ndefinition s.u0 owner", 'a named table has only its own', q{'{s.u}'});

done_testing();
