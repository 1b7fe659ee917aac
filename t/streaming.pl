# What the output plugin sends, under which names and rules, and how it is grouped on the target.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub prepare
{
	my ($name, $script) = @_;

	sql($source, "BEGIN; $script; PREPARE TRANSACTION '$name'");
	return;
}

sub while_stopped
{
	my ($script) = @_;

	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	sql($source, $script);
	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	sync($target);
	return;
}

# Settings that change how values print must not reach the stream.
sql($source, q{ALTER DATABASE app SET datestyle = 'SQL, DMY'});
sql($source, 'ALTER DATABASE app SET extra_float_digits = -10');
replicate($source, $target);
sync($target);
sql($source, 'ALTER DATABASE app RESET ALL');
sql($source, <<'SQL');
CREATE DOMAIN label AS text;
CREATE TABLE kinds (id int PRIMARY KEY, b bool, s int2, l int8, o oid, f float4, d float8, m money,
	day date, t time, tz timetz, ts timestamp, tstz timestamptz, n numeric, u uuid, raw bytea,
	c char(3), v varchar(9), named label, span interval, days date[], ds float8[], doc jsonb);
INSERT INTO kinds VALUES
	(1, true, -32768, -9223372036854775808, 4294967295, -1.5e-30, 'NaN', -12.34, '0044-03-15 BC',
	 '24:00', '01:02+05:30', '-infinity', '2020-02-03 04:05:06.789+00', 'NaN', gen_random_uuid(),
	 '\x00ff00', 'a', '', 'é', '-1 day +2 hours', '{2020-02-03}', '{0.1234567890123456}', '{"a": 1}'),
	(2, false, 1, 1, 1, 'Infinity', -0.0, 0, 'infinity', '00:00', '00:00-12', '1999-12-31',
	 'infinity', 1e-300, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL);
SQL
same_ok($source, $target, 'binary and text values arrive exactly');

sql($source, <<'SQL');
CREATE TABLE wide (id int PRIMARY KEY, n int, body text);
ALTER TABLE wide ALTER body SET STORAGE EXTERNAL;
INSERT INTO wide SELECT i, 0, repeat('x', CASE i WHEN 1 THEN 3000000 ELSE 40 END)
FROM generate_series(1, 20000) i;
UPDATE wide SET n = 1 WHERE id < 5;
UPDATE wide SET id = -id WHERE id < 3;
CREATE TABLE keyless (a int);
INSERT INTO keyless VALUES (1), (2);
ALTER TABLE keyless ADD b text DEFAULT 'filled';
DELETE FROM keyless WHERE a = 1;
SQL
same_ok($source, $target, 'many batches, large and unchanged values, and old rows with defaults');

is(sql($source, 'SELECT inserts, updates, deletes, truncates FROM ddlgate.stats'),
	'20004|6|1|0', 'the extract counts what it sent');

prepare('waiting', 'INSERT INTO keyless VALUES (3)');
prepare('undone',  'INSERT INTO keyless VALUES (4)');
sync($target);
is(sql($target, 'SELECT count(*) FROM keyless'), 1, 'a prepared transaction does not arrive yet');
sql($source, q{COMMIT PREPARED 'waiting'; ROLLBACK PREPARED 'undone'});
same_ok($source, $target, 'it arrives when it commits');

sql($source, <<'SQL');
CREATE SCHEMA early;
CREATE TABLE early.parent (a int PRIMARY KEY) PARTITION BY RANGE (a);
CREATE TABLE early.leaf PARTITION OF early.parent DEFAULT;
INSERT INTO early.parent VALUES (1);
SQL
prepare('spanning', 'INSERT INTO early.leaf VALUES (2)');
sql($source, <<'SQL');
ALTER SCHEMA early RENAME TO late;
COMMIT PREPARED 'spanning';
INSERT INTO late.parent VALUES (3);
SQL
same_ok($source, $target, 'rows follow a schema that is renamed before they commit');

# Each kind of WAL record, often enough for some to start a run of decoding and some to be in one.
sql($source, 'CREATE TABLE mixed (id int PRIMARY KEY, n int)');
while_stopped(<<'SQL');
DO $$ BEGIN
	FOR i IN 1 .. 1500 LOOP
		INSERT INTO mixed VALUES (i, 0), (i + 1, 0) ON CONFLICT (id) DO UPDATE SET n = mixed.n + i;
		BEGIN
			DELETE FROM mixed WHERE id = i - 7;
			PERFORM 1 / (i % 3);
		EXCEPTION WHEN division_by_zero THEN
		END;
		IF i = 400 THEN TRUNCATE mixed; END IF;
		IF i % 11 = 0 THEN ROLLBACK; ELSIF i % 5 = 0 THEN COMMIT; END IF;
	END LOOP;
END $$;
COPY mixed (id) FROM PROGRAM 'seq 2001 9000';
SQL
same_ok($source, $target, 'a backlog of upserts, savepoints, rollbacks and COPY');

sql($source, 'CREATE TABLE counted (id int PRIMARY KEY)');
my $ten     = 'DO $$ BEGIN FOR i IN %d..%d LOOP INSERT INTO counted VALUES (i); COMMIT; END LOOP; END $$';
my $commits = 'SELECT count(DISTINCT xmin::text) FROM counted WHERE id > ';
while_stopped(sprintf $ten, 1, 2000);
cmp_ok(sql($target, $commits . 0), '<', 1000, 'a backlog shares commits');
sql($target, q{SELECT ddlgate.add_param('rep', 'GROUPTRANSOPS 1')});
while_stopped(sprintf $ten, 2001, 2100);
is(sql($target, $commits . 2000), 100, 'unless GROUPTRANSOPS forbids it');

# The rules change under a transaction, which then commits among later ones.
sql($source, 'CREATE TABLE dropped_out (a int PRIMARY KEY)');
prepare('old_rules', 'INSERT INTO dropped_out VALUES (1)');
sql($source, <<'SQL');
SELECT ddlgate.add_param('ext', 'TABLEEXCLUDE public.dropped_out');
INSERT INTO dropped_out VALUES (2);
COMMIT PREPARED 'old_rules';
INSERT INTO dropped_out VALUES (3);
SQL
sync($target);
is(sql($target, 'TABLE dropped_out'), 1, 'a transaction keeps the rules that it began with');

sql($target, q{SELECT ddlgate.add_param('rep', 'MAPEXCLUDE public.counted')});
sql($source, 'INSERT INTO counted VALUES (-1)');
sync($target);
is(sql($target, 'SELECT min(id) FROM counted'), 1, "a replicat's new rules hold at once");

sql($source, <<'SQL');
SELECT ddlgate.set_params('ext', 'TABLE late.parent;');
INSERT INTO late.leaf VALUES (4);
ALTER TABLE late.parent RENAME TO elsewhere;
INSERT INTO late.leaf VALUES (5);
SQL
sync($target);
is(sql($target, 'SELECT max(a) FROM late.leaf'), 4, 'a partition leaves scope with its parent');

my $end = sql($source, 'INSERT INTO keyless VALUES (5); SELECT pg_current_wal_insert_lsn()');
ok(wait_until($source, "SELECT confirmed_flush_lsn >= '$end' FROM pg_replication_slots"),
	'a stream with nothing to send still advances its slot');

like(
	sql($target, q{SELECT message FROM ddlgate.report WHERE process = 'rep'}),
	qr/Target DDL Notification is enabled/,
	'the report notes Target DDL Notification');

# Two more databases of the source's server, in encodings of their own.
for my $encoding (qw(latin1 utf8))
{
	sql($source, "CREATE DATABASE $encoding ENCODING '$encoding' LOCALE 'C' TEMPLATE template0");
	sql($source, 'CREATE EXTENSION ddlgate', $encoding);
}
my $in_utf8 = q{SET client_encoding = 'UTF8';};
replicate($source, $source, source_db => 'latin1', target_db => 'utf8');
sql($source, <<"SQL", 'latin1');
$in_utf8
CREATE ROLE shared_role;
CREATE TABLE "café" ("clé" text PRIMARY KEY, tags text[] DEFAULT '{größe}');
INSERT INTO "café" VALUES ('naïve'), ('ÿ');
DELETE FROM "café" WHERE "clé" = 'ÿ';
SQL
sync($source, 'rep', 'utf8');
is(sql($source, qq{$in_utf8 TABLE "café"}, 'utf8'),
	'naïve|{größe}', 'names and values cross encodings, between two databases of one server');

replicate(
	$source, $source,
	source_db     => 'utf8',
	target_db     => 'latin1',
	extract_name  => 'back',
	replicat_name => 'narrow');
sql($source, <<"SQL", 'utf8');
$in_utf8
BEGIN; INSERT INTO "café" VALUES ('skipped'); COMMENT ON TABLE "café" IS '€'; COMMIT;
INSERT INTO "café" VALUES ('später');
SQL
like(wait_for_abend($source, 'narrow', 'latin1'), qr/22P05/, 'a character that the target lacks abends');
sql($source, q{SELECT ddlgate.skip_transaction('narrow')}, 'latin1');
sync($source, 'narrow', 'latin1');
is(sql($source, qq{$in_utf8 SELECT "clé" FROM "café" ORDER BY 1}, 'latin1'),
	"naïve\nspäter", 'and a transaction that cannot even be read can be skipped');

done_testing;
