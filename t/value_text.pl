# A value's text depends on no setting of either end: loaded, streamed, rewritten or converted.
use strict;
use warnings;

use Cwd qw(abs_path);
use DdlGate;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

# In this locale 12.50 is written "$ 12,50", which another reads as 1250.
local $ENV{LOCPATH} = abs_path(PostgreSQL::Test::Utils::tempdir());
system_or_bail(qw(localedef -i es_AR -f UTF-8), "$ENV{LOCPATH}/es_AR.UTF-8");
symlink '/usr/lib/locale/C.utf8', "$ENV{LOCPATH}/C.UTF-8";

my $source = new_server('source', conf => <<'CONF');
lc_monetary = 'es_AR.UTF-8'
datestyle = 'German'
timezone = 'Asia/Tokyo'
intervalstyle = sql_standard
extra_float_digits = -10
bytea_output = escape
quote_all_identifiers = on
default_text_search_config = german
CONF
my $target = new_server('target', conf => <<'CONF');
datestyle = 'SQL, DMY'
timezone = 'America/Lima'
intervalstyle = iso_8601
extra_float_digits = -5
bytea_output = escape
array_nulls = off
xmloption = document
CONF

my $COLUMNS = 'm money, ms money[], d date, ts timestamptz, i interval, f float8, b bytea, a text[], x xml, c regclass';
my $VALUES  = <<'SQL';
12.5, ARRAY[1234.5::money], '2024-03-04', '2024-03-04 05:06+00', make_interval(days => -1, hours => 2),
0.1::float8 + 0.2, '\x41ff', ARRAY[NULL, 'x'], 'a<b/>', 'kept'
SQL
my $PLAIN = <<'SQL';
SET lc_monetary = 'C'; SET datestyle = ISO; SET timezone = UTC; SET intervalstyle = postgres;
SET extra_float_digits = 3; SET bytea_output = hex;
SQL
my $SHARED = '$12.50|{"$1,234.50"}|2024-03-04|2024-03-04 05:06:00+00|-1 days +02:00:00|0.30000000000000004|\x41ff|{NULL,x}|a<b/>';

sql($source, <<"SQL");
CREATE TABLE kept (id int PRIMARY KEY, $COLUMNS);
CREATE TABLE converted (LIKE kept);
CREATE TABLE zoned (id int, ts timestamp, tss timestamp[]);
INSERT INTO kept VALUES (1, $VALUES);
INSERT INTO converted TABLE kept;
INSERT INTO zoned VALUES (1, '2024-03-04 05:06', '{2024-03-04 05:06}');
CREATE MATERIALIZED VIEW computed AS
	SELECT concat_ws('|', ts, d, i, f, b, m, 50::money::numeric, to_tsvector('Katzen')) FROM kept WHERE id = 1;
CREATE FUNCTION day_of(timestamptz) RETURNS date LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN \$1::date; END';
CREATE TABLE daily (at timestamptz, since timestamptz DEFAULT '2020-01-02 07:00', d date DEFAULT '2024-03-04',
	i interval DEFAULT '-1 2:00', m money DEFAULT '12,50', f float8 DEFAULT '0.30000000000000004');
INSERT INTO daily VALUES ('2020-01-02 07:00');
CREATE INDEX ON daily (day_of(at));
SQL
sql($target, 'CREATE TABLE converted (id int, ' . ($COLUMNS =~ s/(\w+) [\w\[\]]+/$1 text/gr) . ')');
sql($target, 'CREATE TABLE zoned (id int, ts timestamptz, tss timestamptz[], zone text DEFAULT current_setting(\'timezone\'))');
replicate($source, $target, initial_load => 'all');
sync($target);
sql($source, <<"SQL");
INSERT INTO kept VALUES (2, $VALUES);
INSERT INTO converted VALUES (2, $VALUES);
INSERT INTO zoned SELECT 2, ts, tss FROM zoned;
SQL
sync($target);

my $ROWS = "$PLAIN SELECT m, ms, d, ts, i, f, b, a, x, c FROM";
is(sql($target, "$ROWS kept"), "$SHARED|kept\n$SHARED|kept", 'loaded and streamed values are the same');
is(sql($target, "$ROWS converted"), "$SHARED|public.kept\n$SHARED|public.kept", 'and so is their text');
is( sql($target, "$PLAIN SELECT DISTINCT ts, tss, zone FROM zoned"),
	'2024-03-04 05:06:00+00|{"2024-03-04 05:06:00+00"}|America/Lima',
	"a time with no zone is read in UTC, while a default sees the target's own");

my $COMPUTED = sql($source, 'TABLE computed');
is(sql($target, 'TABLE computed'), $COMPUTED, "a load fills a materialized view under the source's settings");
is(sql($target, q{SET enable_seqscan = off; SET timezone = 'Asia/Tokyo'; SELECT count(*) FROM daily WHERE day_of(at) = '2020-01-02'}),
	1, 'and builds an index under them');
my $DEFAULTS = "$PLAIN SET quote_all_identifiers = off;"
  . q{SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'daily'::regclass ORDER BY adnum};
is(sql($target, $DEFAULTS), sql($source, $DEFAULTS), 'while literals keep their values');

sql($_, 'CREATE DATABASE rows_only') for $source, $target;
sql($source, q{ALTER DATABASE rows_only SET timezone = 'Pacific/Auckland'});
sql($_, <<'SQL', 'rows_only') for $source, $target;
CREATE EXTENSION IF NOT EXISTS ddlgate;
CREATE TABLE event (at timestamptz);
CREATE MATERIALIZED VIEW hours AS SELECT extract(hour FROM at) FROM event;
SQL
sql($source, q{INSERT INTO event VALUES ('2020-01-02 07:00')}, 'rows_only');
replicate($source, $target, initial_load => 'data', source_db => 'rows_only', target_db => 'rows_only');
is(sql($target, q{CALL ddlgate.wait_for_sync('rep'); TABLE hours}, 'rows_only'),
	7, "a load of rows alone does so too, and the database's own settings count");

sql($source, 'SET array_nulls = off; SET xmloption = document; ALTER TABLE kept ADD r float8 DEFAULT random()');
sync($target);
is(sql($target, "$ROWS kept"), "$SHARED|kept\n$SHARED|kept", 'rewritten values are the same too');

sql($source, <<'SQL');
CREATE TABLE near (p point, n int);
INSERT INTO near VALUES ('(1,1)', 0), ('(1,1.000000000001)', 0);
SQL
sync($target);
sql($target, 'DELETE FROM near WHERE p[1] = 1');
sql($source, 'DELETE FROM near WHERE p[1] = 1');
like(wait_for_abend($target), qr/no such row/, 'a row that merely prints alike is not taken for the missing one');

done_testing;
