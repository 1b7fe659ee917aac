# What a statement owes to the source's own catalogs, encoding and settings does not mislead a target.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', initdb => [qw(--encoding=UTF8 --locale=C)]);
my $target = new_server('target', initdb => [qw(--encoding=WIN1251 --locale=C)]);
replicate($source, $target);

sql($source, <<'SQL');
CREATE TABLE wide (body text);
SET allow_system_table_mods = on;
CLUSTER pg_class USING pg_class_oid_index;
ALTER TABLE pg_description SET (fillfactor = 50);
COMMENT ON COLUMN pg_class.relname IS 'local';
CREATE POLICY local ON pg_description USING (true);
SELECT format('COMMENT ON INDEX %s_index IS ''local''', reltoastrelid::regclass),
       format('GRANT SELECT ON %s TO PUBLIC', reltoastrelid::regclass)
FROM pg_class WHERE relname = 'wide' \gexec
REVOKE SELECT ON pg_description, pg_tables FROM PUBLIC;
CREATE VIEW names AS SELECT relname FROM pg_class;
SQL
sync($target);
my $traces = <<'SQL';
SELECT (SELECT count(*) FROM pg_index WHERE indisclustered),
       (SELECT count(*) FROM pg_class WHERE 'fillfactor=50' = ANY (reloptions)),
       (SELECT count(*) FROM pg_description WHERE description = 'local'),
       (SELECT count(*) FROM pg_policy WHERE polname = 'local')
SQL
is(sql($source, $traces), '1|1|2|1', 'statements on catalogs and TOAST tables work on the source');
is(sql($target, $traces), '0|0|0|0', 'and are not sent');
is(sql($target, <<'SQL'), 'f|f|names', 'but their grants are, and so is a view over one');
SELECT has_table_privilege('public', 'pg_description', 'SELECT'),
       has_table_privilege('public', 'pg_tables', 'SELECT'), to_regclass('names')
SQL

# Forty Cyrillic letters take 80 bytes on the source and 40 on the target.
my ($long, $escaped) = ("\xd1\x8f" x 40, '\044e' x 40);
sql($source, <<"SQL");
SET client_encoding = UTF8;
CREATE TABLE $long (id int PRIMARY KEY, "$long" text, U&"$escaped" text);
INSERT INTO $long VALUES (1, 'kept', 'too');
ALTER TABLE "${long}more" ADD later int;
SQL
sync($target);
my $names = <<'SQL';
SET client_encoding = UTF8;
SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
WHERE relnamespace = 'public'::regnamespace AND attnum > 0 ORDER BY 1, attnum
SQL
is(sql($target, $names), sql($source, $names), 'a truncated name is as short in a narrower encoding');
is(sql($target, 'SET client_encoding = UTF8; TABLE ' . substr $long, 0, 62), '1|kept|too|', 'and keeps its values');

sql($source, <<'SQL');
CREATE TABLE t (id int PRIMARY KEY);
INSERT INTO t VALUES (1);
CREATE TABLE lists (items text[]) PARTITION BY LIST (items);
CREATE FUNCTION fragment() RETURNS xml STABLE RETURN XMLPARSE(CONTENT 'a<b/>');
SET array_nulls = off;
SET xmloption = document;
ALTER TABLE t ADD items text[] DEFAULT ARRAY[NULL, 'NULL', current_user], ADD x xml DEFAULT fragment();
CREATE TABLE list PARTITION OF lists FOR VALUES IN (ARRAY[NULL, 'x']);
ALTER TABLE t ADD written text[] DEFAULT '{NULL}', ADD who text DEFAULT current_user;
SQL
sync($target);
is(sql($target, 'SELECT items, x, written FROM t'), '{NULL,"NULL",postgres}|a<b/>|{"NULL"}',
	'a computed default is read as it was meant, and so is a written one');
is(sql($target, q{SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = 'list'}),
	q{FOR VALUES IN ('{NULL,x}')}, 'so is a computed bound');

sub abends
{
	my ($script, $pattern, $name) = @_;

	sql($source, $script);
	like(wait_for_abend($target), $pattern, $name);
	sql($target, q{SELECT ddlgate.skip_ddl('rep')});
	sync($target);
	return;
}

abends(<<'SQL', qr/"[{]NULL[}]" needs array_nulls off/, 'a statement that needs both readings abends');
SET array_nulls = off;
ALTER TABLE t ADD one text[] DEFAULT ARRAY[NULL, current_user], ADD two text[] DEFAULT '{NULL}';
SQL

SKIP:
{
	my $locales = PostgreSQL::Test::Utils::tempdir_short();
	my $foreign = q{SET lc_monetary = 'xx_XX.utf8';};

	skip 'there is no locale to give another name', 3 if !-d '/usr/lib/locale/C.utf8';
	symlink '/usr/lib/locale/C.utf8', "$locales/xx_XX.utf8" or BAIL_OUT("could not link: $!");
	local $ENV{LOCPATH} = $locales;
	$source->restart;
	sql($source, <<~"SQL");
		$foreign CREATE DOMAIN prices AS money[];
		CREATE TABLE sale (price money) PARTITION BY LIST (price);
		ALTER TABLE t ADD since date DEFAULT current_date;
		SQL
	sync($target);
	is(sql($target, 'SELECT since FROM t'), sql($source, 'SELECT since FROM t'), 'few values need a locale');
	abends("$foreign ALTER TABLE t ADD p prices DEFAULT ARRAY[12.5::money]",
		qr/locale "xx_XX.utf8" is needed/, 'money in a locale that the target lacks abends');
	abends("$foreign CREATE TABLE cheap PARTITION OF sale FOR VALUES IN (1 + 1)",
		qr/locale "xx_XX.utf8" is needed/, 'also as a bound');
}

done_testing();
