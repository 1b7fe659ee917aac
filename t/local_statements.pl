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

done_testing();
