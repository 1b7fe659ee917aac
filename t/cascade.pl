# Statements that are more than their text pass through the middle of a cascade, whose first two
# databases share a server.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($near, $far) = map { new_server($_) } qw(near far);

sql($near, 'CREATE DATABASE middle');
sql($near, 'CREATE EXTENSION ddlgate', 'middle');
replicate($near, $near, target_db => 'middle');
replicate(
	$near, $far,
	source_db => 'middle',
	extract   => "DDL INCLUDE ALL\nDDLOPTIONS GETREPLICATES\nGETREPLICATES\nTABLE *.*;\nSEQUENCE *.*;");

sub arrives_ok
{
	my ($script, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	sql($near, $script);
	sync($near, 'rep', 'middle');
	return same_ok($near, $far, $name);
}

arrives_ok(<<'SQL', 'computed values');
CREATE TABLE drawn AS SELECT id, random() AS r FROM generate_series(1, 5) id;
ALTER TABLE drawn ADD PRIMARY KEY (id), ADD n serial, ADD at timestamptz DEFAULT now();
ALTER TABLE drawn ALTER r TYPE text USING gen_random_uuid();
CREATE TABLE split (day date) PARTITION BY LIST (day);
CREATE TABLE split_today PARTITION OF split FOR VALUES IN (current_date);
INSERT INTO split VALUES (current_date);
ALTER TABLE split ADD r float DEFAULT random();
CREATE UNLOGGED TABLE staged AS SELECT random();
ALTER TABLE staged SET LOGGED;
SQL

arrives_ok(<<'SQL', 'tables made from temporary ones');
CREATE TEMP TABLE model (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, r float DEFAULT random());
INSERT INTO model DEFAULT VALUES;
CREATE TABLE alike (LIKE model INCLUDING ALL);
SELECT * INTO copied FROM model;
SQL

sql_error($near, 'CREATE INDEX CONCURRENTLY ON drawn (id) WHERE 1 / (id - 1) > 0');
arrives_ok(<<'SQL', 'CONCURRENTLY commands, and a name that the first server numbered');
CREATE INDEX CONCURRENTLY ON drawn (id);
DROP INDEX CONCURRENTLY drawn_id_idx;
ALTER TABLE split DETACH PARTITION split_today CONCURRENTLY;
SQL

# The middle passes over the source's values, computes its own, and then deletes those rows.
arrives_ok('CREATE TABLE loose AS SELECT generate_series(1, 5) id', 'a table with no key');
sql($near, q{SELECT ddlgate.stop_replicat('rep')}, 'middle');
sql($near, 'ALTER TABLE loose ADD r float8 DEFAULT random()');
sql($near, q{SELECT ddlgate.reload_table('rep', 'loose'); SELECT ddlgate.start_replicat('rep')}, 'middle');
arrives_ok(q{}, 'a rewrite of a table that the middle is about to reload');

# The middle learns of these only when the roles have changed again.
sql($near, q{SELECT ddlgate.stop_replicat('rep')}, 'middle');
sql($near, <<'SQL');
CREATE ROLE keeper LOGIN PASSWORD 'kept';
CREATE ROLE visitor PASSWORD 'gone' IN ROLE keeper;
CREATE ROLE novice;
ALTER ROLE novice RENAME TO expert;
DROP ROLE IF EXISTS visitor, nobody;
GRANT SELECT ON drawn TO keeper;
SQL
sql($near, q{SELECT ddlgate.start_replicat('rep')}, 'middle');
arrives_ok('GRANT keeper TO expert', 'statements on roles, which the middle has no need to run');
my $VERIFIER = q{SELECT rolpassword FROM pg_authid WHERE rolname = 'keeper'};
is(sql($far, $VERIFIER), sql($near, $VERIFIER), 'with their passwords');

done_testing;
