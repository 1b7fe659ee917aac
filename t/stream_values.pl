# Values arrive as they were: of every kind and size, and from one encoding to another.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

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
