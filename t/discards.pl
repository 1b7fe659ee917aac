# Exception tables, and the changes that are kept when they are discarded or skipped.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new;
my $kept = 'SELECT concat_ws($$:$$, table_name, operation, old_row, new_row) FROM ddlgate.discards';
my $reapply = 'SELECT count(ddlgate.reapply(id)) FROM ddlgate.discards';

$pair->both('CREATE TABLE a (id int PRIMARY KEY, v text); CREATE TABLE b (LIKE a INCLUDING ALL)');
$pair->target(<<'SQL');
ALTER TABLE a ADD CONSTRAINT picky CHECK (v <> 'bad');
ALTER TABLE b ADD CONSTRAINT picky CHECK (v <> 'bad');
CREATE SCHEMA x;
CREATE TABLE x.failed (id int, v text, tab text, op text, number int, message text);
SQL

$pair->rules('MAP public.a, TARGET public.a, REPERROR (DEFAULT, DISCARD);');
$pair->source(q{INSERT INTO a VALUES (1, 'ok'), (2, 'bad'); UPDATE a SET v = 'it''s' WHERE id = 2});
$pair->target_is($kept,
	q{public.a:INSERT:{"v": "bad", "id": "2"} public.a:UPDATE:{"v": "it's", "id": "2"}},
	'DISCARD keeps each change whole');
like(sql_error($pair->{target}, $reapply), qr/violates check constraint/, 'reapply fails as the replicat did');
like(sql_error($pair->{target}, "BEGIN; ALTER TABLE a RENAME v TO w; $reapply"), qr/no column "v"/,
	'or if it would lose a value');
$pair->target("ALTER TABLE a DROP CONSTRAINT picky; $reapply");
$pair->agree('a', 'and works once the cause is gone');
$pair->target_is($kept, q{}, 'which removes them');

$pair->abends(q{BEGIN; INSERT INTO b VALUES (1, 'bad'); DELETE FROM a WHERE id = 1; COMMIT},
	qr/picky/, 'a REPERROR in a MAP holds for that table alone');
$pair->skip_transaction;
$pair->target_is($kept, q{public.b:INSERT:{"v": "bad", "id": "1"} public.a:DELETE:{"id": "1"}},
	'skip_transaction keeps all its changes');

$pair->target('CREATE ROLE reader IN ROLE pg_read_all_data, pg_monitor');
like(sql_error($pair->{target}, 'SET ROLE reader; TABLE ddlgate.discards'), qr/permission denied/,
	'they are not for every reader');
is($pair->target('SET ROLE reader; SELECT count(*) FROM ddlgate.discard'), 0, 'nor is their table');
is($pair->target('GRANT SELECT ON ddlgate.discards TO reader; SET ROLE reader; SELECT count(*) FROM ddlgate.discards'),
	2, 'but for those who were granted them');
$pair->target('DELETE FROM ddlgate.discards');
$pair->both('TRUNCATE a, b');

my $columns = q{COLMAP (USEDEFAULTS, tab = @GETENV ('GGHEADER', 'TABLENAME'), op = @GETENV ('LASTERR', 'OPTYPE'),
	number = @GETENV ('LASTERR', 'DBERRNUM'), message = @GETENV ('LASTERR', 'DBERRMSG'))};
my $failed = q{WITH t AS (DELETE FROM x.failed RETURNING *)
	SELECT concat_ws(':', tab, op, id, v, number, message ~ 'picky') FROM t};

$pair->rules(<<"PARAMS");
REPERROR (DEFAULT, EXCEPTION)
MAP public.b, TARGET public.b;
MAP public.b, TARGET x.failed, EXCEPTIONSONLY, INSERTALLRECORDS, $columns;
PARAMS
$pair->source(q{INSERT INTO b VALUES (1, 'ok'), (2, 'bad'), (3, 'ok'); DELETE FROM b WHERE id = 2});
$pair->target_is($failed, 'public.b:INSERT:2:bad:2290:t public.b:DELETE:2:1403:f',
	'EXCEPTIONSONLY takes the rows that fail');
$pair->agree('b', 'and no others');

$pair->target(q{INSERT INTO a VALUES (1, 'mine')});
$pair->abends(q{INSERT INTO a VALUES (1, 'theirs')}, qr/duplicate key/, 'an exception that no MAP takes abends');
$pair->rules("REPERROR (DEFAULT, EXCEPTION)\nREPERROR (DEFAULT2, DISCARD)");
$pair->resume;
$pair->target_is($kept, 'public.a:INSERT:{"v": "theirs", "id": "1"}', 'unless DEFAULT2 says otherwise');
$pair->target('DELETE FROM ddlgate.discards');

my $wildcard = "MAP public.*, TARGET public.*, MAPEXCEPTION (TARGET x.failed, INSERTALLRECORDS, $columns);";
$pair->rules("REPERROR (DEFAULT, EXCEPTION)\n$wildcard");
$pair->source(q{UPDATE b SET v = 'bad' WHERE id = 1});
$pair->target_is($failed, 'public.b:SQL COMPUPDATE:1:bad:2290:t', 'MAPEXCEPTION');

my $mixed = q{BEGIN; INSERT INTO a VALUES (%1$d, 'ok'); INSERT INTO b VALUES (%1$d, 'bad'); COMMIT;
	INSERT INTO a VALUES (%1$d + 1, 'next')};
$pair->rules("REPERROR (DEFAULT, TRANSEXCEPTION)\n$wildcard");
$pair->source(sprintf $mixed, 10);
$pair->target_is($failed, 'public.a:INSERT:10:ok:2290:t public.b:INSERT:10:bad:2290:t',
	'TRANSEXCEPTION takes the whole transaction');

$pair->rules('REPERROR (check_violation, TRANSDISCARD)');
$pair->source(sprintf $mixed, 20);
$pair->target_is($kept, 'public.a:INSERT:{"v": "ok", "id": "20"} public.b:INSERT:{"v": "bad", "id": "20"}',
	'and so does TRANSDISCARD');
$pair->target_is('SELECT id FROM a WHERE id >= 10 ORDER BY 1', '11 21', 'but not the next one');

$pair->target(<<'SQL');
DELETE FROM ddlgate.discards;
ALTER SYSTEM SET ddlgate.discards_size = '4kB';
SELECT ddlgate.stop_replicat('rep'), pg_reload_conf();
SQL
wait_until($pair->{target}, 'SHOW ddlgate.discards_size', '4kB');
$pair->resume;
$pair->source(q{INSERT INTO b SELECT n, 'bad' FROM generate_series(100, 199) n});
$pair->target_is(<<'SQL', 't|t', 'past their size, discards say how many are missing');
SELECT count(operation) BETWEEN 1 AND 40, count(operation) + sum(substring(error, '^(\d+) ')::int) = 100
FROM ddlgate.discards
SQL

done_testing();
