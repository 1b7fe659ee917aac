# Several MAP lines for one table, converted operations, tokens and @GETENV.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => <<'PARAMS');
DDL INCLUDE ALL
TABLE public.sale, TOKENS (TK-DB = @GETENV ('DBENVIRONMENT', 'DBNAME'), tk-big = @IF (n > 10, 'y', 'n'));
TABLE *.*;
PARAMS
my $stamp = q{op = @GETENV ('GGHEADER', 'OPTYPE'), side = @GETENV ('GGHEADER', 'BEFOREAFTERINDICATOR'),
	csn = @GETENV ('TRANSACTION', 'CSN'), pos = @GETENV ('GGHEADER', 'LOGPOSITION'),
	at = @GETENV ('GGHEADER', 'COMMITTIMESTAMP')};

# The rows of a history table, in the order of the source's changes.
sub past_is
{
	my ($table, $columns, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return $pair->target_is("SELECT concat_ws(':', $columns) FROM $table ORDER BY csn, pos, side DESC",
		$expected, $name);
}

$pair->target('CREATE SCHEMA past; CREATE SCHEMA twin');
$pair->rules(<<"PARAMS");
MAP public.sale, TARGET public.sale;
MAP public.sale, TARGET past.sale, INSERTALLRECORDS,
	COLMAP (USEDEFAULTS, $stamp, db = \@TOKEN ('tk-db'), big = \@TOKEN ("TK-BIG"));
PARAMS
$pair->source(<<'SQL');
CREATE TABLE sale (id int PRIMARY KEY, n smallint NOT NULL CHECK (n > 0), note varchar(5) UNIQUE);
INSERT INTO sale VALUES (1, 5, 'a'), (2, 20, 'b');
UPDATE sale SET n = 11 WHERE id = 1;
UPDATE sale SET id = 3 WHERE id = 2;
DELETE FROM sale WHERE id = 1;
SQL
$pair->agree('sale', 'the first line gets the rows');
past_is(
	'past.sale',
	'op, id, n, db, big',
	'INSERT:1:5:app:n INSERT:2:20:app:y SQL COMPUPDATE:1:11:app:y PK UPDATE:3:20:app:y DELETE:1:11:app:y',
	'and the second a row for each change, with its tokens');
$pair->target_is(q{SELECT bool_and(at BETWEEN now() - interval '1 hour' AND now()), count(DISTINCT csn) FROM past.sale},
	't|4', 'stamped with time and position');
$pair->target_is(q{SELECT count(*) FROM pg_constraint WHERE conrelid = 'past.sale'::regclass},
	0, 'a history table gets no constraints');

$pair->source(<<'SQL');
ALTER TABLE sale ADD price numeric NOT NULL DEFAULT 7, DROP note, ALTER n TYPE bigint;
ALTER TABLE sale RENAME n TO amount;
CREATE UNIQUE INDEX ON sale (amount);
INSERT INTO sale VALUES (4, 5000000000, 1.5);
TRUNCATE sale;
SQL
past_is(
	'past.sale', 'op, amount, note, price',
	'INSERT:5:a INSERT:20:b SQL COMPUPDATE:11:a PK UPDATE:20:b DELETE:11:a INSERT:5000000000:1.5 TRUNCATE',
	'DDL keeps its columns in step, and its past stays');
$pair->source('DROP TABLE sale');
$pair->target_is(q{SELECT to_regclass('sale'), count(*) FROM past.sale}, '|7', 'also after a DROP');

$pair->rules(<<"PARAMS");
MAP public.w*, TARGET public.*;
GETUPDATEBEFORES
INSERTALLRECORDS
MAP public.w*, TARGET past.*, COLMAP (USEDEFAULTS, $stamp);
NOINSERTALLRECORDS
PARAMS
$pair->source(<<'SQL');
CREATE TABLE wide (id int PRIMARY KEY, n int, body text) PARTITION BY RANGE (id);
CREATE TABLE wide_1 PARTITION OF wide FOR VALUES FROM (0) TO (10);
ALTER TABLE wide_1 REPLICA IDENTITY FULL, ALTER body SET STORAGE EXTERNAL;
INSERT INTO wide VALUES (1, 1, repeat('x', 9000));
UPDATE wide SET n = 2;
SQL
$pair->agree('wide', 'a partitioned table under wildcards');
past_is('past.wide', 'side, n, length(body)',
	'AFTER:1:9000 BEFORE:1:9000 AFTER:2:9000', 'GETUPDATEBEFORES gives both rows of an update, whole');

$pair->source(<<'SQL');
ALTER TABLE wide DETACH PARTITION wide_1;
INSERT INTO wide_1 VALUES (2, 2, 'free');
CREATE TABLE w (id int PRIMARY KEY, v varchar(3), op text);
ALTER TABLE w RENAME op TO act;
INSERT INTO w VALUES (1, 'a', 'b');
CREATE TABLE w_next (id int PRIMARY KEY, v text, more int);
DROP TABLE w;
ALTER TABLE w_next RENAME TO w;
INSERT INTO w VALUES (2, 'longer', 4);
CREATE TABLE late (id int PRIMARY KEY);
SQL
past_is('past.wide_1', 'op, body', 'INSERT:free', 'a detached partition gets a history of its own');
past_is('past.w', 'op, v, act, more', 'INSERT:a:b INSERT:longer:4', "a table that takes another's name");
$pair->rules("MAP public.late, TARGET fresh.late, INSERTALLRECORDS, COLMAP (USEDEFAULTS, $stamp);");
$pair->source('INSERT INTO late VALUES (1); DELETE FROM late');
past_is('fresh.late', 'op, id', 'INSERT:1 DELETE:1', 'a line that is added later');

$pair->rules("MAP public.one, TARGET public.one;\nMAP public.one, TARGET twin.one, KEYCOLS (id);");
$pair->source('CREATE TABLE one (id int PRIMARY KEY); INSERT INTO one VALUES (1)');
$pair->target_is(q{SELECT id, to_regclass('twin.one') FROM one}, '1|', 'a plain second MAP does not count');

$pair->rules("MAP public.one, TARGET public.one;\nINSERTUPDATES\nMAP public.on*, TARGET public.*;\nNOINSERTUPDATES");
$pair->source('INSERT INTO one VALUES (2); UPDATE one SET id = 3 WHERE id = 2');
$pair->agree('one', 'nor does a wildcard history line that leads to the same table');

$pair->rules("ALLOWDUPTARGETMAP\nMAP public.two, TARGET public.two;\nMAP public.two, TARGET twin.two;");
$pair->source(<<'SQL');
CREATE TABLE two (id int PRIMARY KEY, n int);
INSERT INTO two VALUES (1, 1), (2, 2);
ALTER TABLE two ADD m int DEFAULT 4;
UPDATE two SET n = 9 WHERE id = 1;
DELETE FROM two WHERE id = 2;
SQL
$pair->target_is('TABLE two UNION ALL TABLE twin.two', '1|9|4 1|9|4', 'unless ALLOWDUPTARGETMAP is given');

# Each of these has a table that the target made to its own taste.
my @conversions = (
	[ 'INSERTUPDATES',        q{},                              '1:a 1:b 2:a 3:a', q{} ],
	[ 'INSERTDELETES',        q{},                              '1:b 2:a 3:a 4:a 4:a', q{} ],
	[ 'UPDATEDELETES',        q{},                              '1:b 2:a 3:a 4:a:gone', 'PRIMARY KEY' ],
	[ 'INSERTMISSINGUPDATES', 'DELETE FROM %s WHERE id = 1',    '1:b 2:a 3:a', 'PRIMARY KEY' ],
	[ 'OVERRIDEDUPS',         q{INSERT INTO %s VALUES (3, 'z')}, '1:b 2:a 3:a', 'PRIMARY KEY' ]);
for my $case (@conversions)
{
	my ($word, $meddle, $expected, $key) = @$case;
	my $table = lc $word;

	$pair->source("CREATE TABLE $table (id int PRIMARY KEY, v text); ALTER TABLE $table REPLICA IDENTITY FULL");
	$pair->rules(<<~"PARAMS");
		$word
		MAP public.$table, TARGET twin.$table,
			COLMAP (USEDEFAULTS, flag = \@CASE (\@GETENV ('GGHEADER', 'OPTYPE'), 'DELETE', 'gone'));
		NO$word
		PARAMS
	$pair->target("CREATE TABLE twin.$table (id int $key, v text, flag text)");
	$pair->source("INSERT INTO $table VALUES (1, 'a'), (2, 'a'), (4, 'a')");
	$pair->rows(sprintf $meddle, $meddle ? "twin.$table" : ());
	$pair->source("UPDATE $table SET v = 'b' WHERE id = 1; INSERT INTO $table VALUES (3, 'a');"
		  . "DELETE FROM $table WHERE id = 4");
	my $flag = $word eq 'UPDATEDELETES' ? 'flag' : 'NULL';
	$pair->target_is("SELECT concat_ws(':', id, v, $flag) FROM twin.$table ORDER BY 1", $expected, $word);
}

$pair->source('CREATE TABLE watched (id int PRIMARY KEY)');
$pair->rows(<<'SQL');
CREATE TABLE twin.seen (id int);
CREATE FUNCTION twin.see() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN INSERT INTO twin.seen VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER see AFTER INSERT ON watched FOR EACH ROW EXECUTE FUNCTION twin.see();
SQL
$pair->source('INSERT INTO watched VALUES (1)');
$pair->rules('DBOPTIONS NOSUPPRESSTRIGGERS');
$pair->source('INSERT INTO watched VALUES (2)');
$pair->target_is('TABLE twin.seen', 2, 'NOSUPPRESSTRIGGERS fires ordinary triggers');

$pair->rules(q{});
$pair->source(<<'SQL');
CREATE ROLE batch LOGIN;
GRANT ALL ON watched TO batch;
SELECT ddlgate.add_param('ext', 'TRANLOGOPTIONS EXCLUDEUSER batch');
SET ROLE batch;
INSERT INTO watched VALUES (3);
SQL
$pair->{source}->safe_psql('app', 'INSERT INTO watched VALUES (4)', extra_params => [qw(-U batch)]);
$pair->source('INSERT INTO watched VALUES (5)');
$pair->target_is('SELECT id FROM watched ORDER BY 1', '1 2 3 5', 'EXCLUDEUSER goes by the login');

done_testing();
