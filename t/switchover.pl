# switchover makes the target the source, with everything that the stream leaves out, and goes back.
use strict;
use warnings;

use DdlGate;
use DdlGate::Switchover     qw(switchover_call takes_writes start_writer);
use DdlGate::Verify         qw(finds_ok);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $old = new_server('old', other_version => 1);
my $new = new_server('new');

sql($old, <<'SQL');
CREATE TABLE ledger (id serial PRIMARY KEY);
CREATE TABLE p (id int) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
CREATE UNLOGGED TABLE cache (id int PRIMARY KEY, v text);
CREATE TABLE private (id serial);
CREATE VIEW v AS TABLE ledger;
CREATE SEQUENCE wheel MAXVALUE 10 CYCLE;
CREATE TYPE side AS ENUM ('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h');
CREATE TABLE hashed (side side PRIMARY KEY) PARTITION BY HASH (side);
CREATE TABLE hashed0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE hashed1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO hashed SELECT unnest(enum_range(NULL::side));
SELECT setval('wheel', 9), lo_from_bytea(1, 'one'), lo_from_bytea(2, 'two');
SQL
replicate($old, $new, initial_load => 'all', extract => "DDL INCLUDE MAPPED INCLUDE OTHER\nTABLEEXCLUDE public.private*;\nTABLE *.*;\nSEQUENCE *.*;");
sync($new);
sql($new, 'SET ddlgate.capture = off; CREATE TABLE own (id int)');
sql($old, <<'SQL');
INSERT INTO cache VALUES (1, 'a');
SELECT nextval('wheel'), nextval('wheel'), lo_put(1, 0, 'O'), lo_unlink(2), lo_from_bytea(3, 'three');
SQL
is(sql($old, q{SELECT string_agg(item, ', ') FROM ddlgate.check_setup() WHERE NOT ok}),
	'table public.cache, sequence public.wheel, large objects', 'check_setup names what is not streamed');

my $plan = sql_error($new, switchover_call($old, $new, 'dry_run => true'));
like($plan, qr/leave out the rows of: public.private\n.*public.own is only here.*step: add extract.*step: fence/s, 'a dry run lists the steps');
is(sql($new, 'SELECT count(*) FROM ddlgate.process'), 1, 'and changes nothing');

my $open = $old->background_psql('app', on_error_stop => 0);
$open->query_safe('PREPARE again AS INSERT INTO ledger DEFAULT VALUES; EXECUTE again');
$open->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE ledger');
sql($_, q{ALTER SYSTEM SET log_min_duration_statement = 0; SELECT pg_reload_conf()}) for $old, $new;
sql($new, switchover_call($old, $new) =~ s/user=/password=hush user=/gr);
sql($_, q{ALTER SYSTEM RESET log_min_duration_statement; SELECT pg_reload_conf()}) for $old, $new;
unlike(slurp_file($old->logfile) . slurp_file($new->logfile), qr/hush/, 'no password is logged');

is(sql($new, q{SELECT nextval('wheel'), (SELECT v FROM cache), string_agg(encode(lo_get(oid), 'escape'), ' ' ORDER BY oid) FROM pg_largeobject_metadata}),
	'2|a|One three', 'a cycling sequence, an unlogged table and large objects have come');
my $STATUS = q{SELECT string_agg(name || ' ' || state, ', ' ORDER BY name) FROM ddlgate.status};
eventually_is($old, $STATUS, 'ext fenced, rep running', 'the old source is fenced, and follows');
is(sql($new, $STATUS), 'ext running', 'the new one has only the extract');
is(sql($old, 'SELECT count(*) FROM pg_replication_slots'), 0, 'the old slot is gone');
like(sql_error($new, switchover_call($old, $new)), qr/NOTICE: .*already\z/, 'the same call again does nothing');

is($open->query("EXECUTE again;\n\\echo :SQLSTATE"), '25006', 'a transaction that was open is fenced too');
$open->quit;
$old->restart;
like(sql_error($old, $_), qr/a switchover has fenced extract "ext"/, "fenced after a restart: $_")
  for 'INSERT INTO ledger DEFAULT VALUES', 'UPDATE p SET id = 1', 'DELETE FROM v', 'TRUNCATE p1', 'INSERT INTO cache VALUES (2)',
  'WITH d AS (DELETE FROM ledger RETURNING id) TABLE d', 'MERGE INTO ledger USING p ON true WHEN MATCHED THEN DELETE',
  q{COPY ledger FROM '/dev/null'}, q{SELECT nextval('wheel')}, q{SELECT setval('wheel'::text, 1)}, 'SELECT lo_unlink(1)',
  'ALTER TABLE ledger ADD v int', 'CREATE INDEX CONCURRENTLY ON ledger (id)', 'CREATE TABLE copy AS TABLE ledger',
  'SET session_replication_role = replica; DO $$ BEGIN DELETE FROM ledger; END $$';
is(sql_error($old, $_), q{}, "allowed: $_")
  for 'TABLE ledger', 'EXPLAIN DELETE FROM ledger', 'VACUUM ANALYZE ledger', 'INSERT INTO private DEFAULT VALUES',
  'CREATE TEMP TABLE mine (id serial); INSERT INTO mine DEFAULT VALUES; CREATE INDEX ON mine (id); DROP TABLE mine';
like(sql_error($old, q{SELECT ddlgate.drop_extract('ext')}), qr/is fenced/, 'the fence does not go unnoticed with its extract');

sql($new, 'ALTER TABLE ledger ADD note text; INSERT INTO ledger DEFAULT VALUES; INSERT INTO own VALUES (1)');
sql($new, q{DELETE FROM hashed WHERE side > 'a'});
finds_ok($old, q{}, 'rows and DDL go back');

my $stop = start_writer($new, $old);
for my $round (1 .. 4)
{
	my ($from, $to) = $round % 2 ? ($new, $old) : ($old, $new);

	sql($to, switchover_call($from, $to));
	ok(takes_writes($to) && !takes_writes($from), "under writes, round $round");
	wait_until($to, 'SELECT count(*) > ' . sql($to, 'SELECT count(*) FROM ledger') . ' FROM ledger');
}
my @ids = $stop->();
finds_ok($old, q{}, 'the ends are equal');
is(sql($old, 'SELECT count(*) FROM ledger WHERE id = ANY (' . quote_literal('{' . join(',', @ids) . '}') . ')'),
	scalar @ids, 'each acknowledged write is there, with an id of its own');

sql($old, sprintf q{CALL ddlgate.switchover('rep', %s)}, quote_literal($new->connstr('app') . ' user=postgres'));
ok(takes_writes($old) && !takes_writes($new), 'without a way back');
is(sql($new, $STATUS), 'ext fenced', 'no link is left');
sql($new, q{SELECT ddlgate.lift_fence('ext')});
ok(takes_writes($new), 'a fence is lifted by hand');

done_testing();
