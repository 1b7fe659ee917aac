# CONCURRENTLY commands stay concurrent on the target, and failed ones' leftovers do no harm.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
replicate($source, $target);

sql($source, <<'SQL');
CREATE TABLE visit (id int PRIMARY KEY, room int, guest int);
INSERT INTO visit VALUES (1, 1, 1), (2, 1, 1);
SQL
sync($target);

# A concurrent build waits for an open writer, without keeping other writers out.
my $writer = $target->background_psql('app');
$writer->query_safe('BEGIN; LOCK visit IN ROW EXCLUSIVE MODE');
sql($source, 'CREATE INDEX CONCURRENTLY by_guest ON visit (guest)');
wait_until($target, q{SELECT phase FROM pg_stat_progress_create_index},
	'waiting for writers before build');
is(sql_error($target, q{SET lock_timeout = '60s'; UPDATE visit SET room = 0 WHERE false}),
	'', 'the target takes writes during the build');

# Stopped halfway, it leaves an invalid index, which the next start must clear away.
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
$writer->quit;
is(sql($target, 'SELECT count(*) FROM pg_index WHERE NOT indisvalid'), 1, 'the build was cut short');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
same_ok($source, $target, 'an interrupted build is repeated');

for my $name (qw(dropped renamed rebuilt), '')
{
	like(
		sql_error($source, "CREATE UNIQUE INDEX CONCURRENTLY $name ON visit (room)"),
		qr/could not create unique index/,
		"the build of index '$name' fails on the source");
}
sql($source, <<'SQL');
DELETE FROM visit WHERE id = 2;
CREATE INDEX IF NOT EXISTS dropped ON visit (id);
DROP INDEX dropped, by_guest;
ALTER INDEX renamed RENAME TO forgotten;
COMMENT ON INDEX forgotten IS 'never built';
DROP INDEX CONCURRENTLY forgotten;
CREATE UNIQUE INDEX CONCURRENTLY ON visit (room);
DROP INDEX visit_room_idx;
REINDEX INDEX CONCURRENTLY rebuilt;
CLUSTER visit USING rebuilt;
SQL
same_ok($source, $target, 'invalid indexes are dropped, renamed, rebuilt and outnumbered');

sql_error($source, 'CREATE INDEX CONCURRENTLY ratio ON visit ((1 / (room - 1)))');
sql($source, 'TRUNCATE visit');
same_ok($source, $target, 'TRUNCATE makes an invalid index valid');

sql($source, <<'SQL');
CREATE TABLE log (day int) PARTITION BY LIST (day);
CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
CREATE TABLE log_2 PARTITION OF log FOR VALUES IN (2);
ALTER TABLE log DETACH PARTITION log_1 CONCURRENTLY;
SQL
my $reader = $source->background_psql('app');
$reader->query_safe('BEGIN; TABLE log');
my $detach = $source->background_psql('app', on_error_stop => 0);
$detach->query_until(qr/begun/, "\\echo begun\nALTER TABLE log DETACH PARTITION log_2 CONCURRENTLY;\n");
wait_until($source, 'SELECT bool_or(inhdetachpending) FROM pg_inherits');
sql($source, q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^ALTER TABLE log'});
$detach->quit;
$reader->quit;
sql($source, 'ALTER TABLE log DETACH PARTITION log_2 FINALIZE');
same_ok($source, $target, 'DETACH CONCURRENTLY, whole or finalized');

sql($source, 'INSERT INTO visit VALUES (1, 2, 3)');
sync($target);
sql($target, 'INSERT INTO visit VALUES (9, 9, 3)');
sql($source, 'CREATE UNIQUE INDEX CONCURRENTLY one_guest ON visit (guest)');
like(wait_for_abend($target), qr/one_guest/, 'a build that fails on the target abends');
is(sql($target, q{SELECT to_regclass('one_guest')}), '', 'and leaves no invalid index');
sql($target, q{DELETE FROM visit WHERE id = 9; SELECT ddlgate.start_replicat('rep')});
same_ok($source, $target, 'it is built once the cause is mended');

# Its first commits keep the role and settings that it runs under, and a rollback returns to those.
sql($source, 'CREATE ROLE builder; CREATE TABLE list (items text[]); ALTER TABLE list OWNER TO builder');
sql($source, 'GRANT CREATE ON SCHEMA public TO builder');
sync($target);
sql($target, q{BEGIN; LOCK list IN ROW EXCLUSIVE MODE; PREPARE TRANSACTION 'writer'});
sql($source, 'SET ROLE builder; SET array_nulls = off; CREATE INDEX CONCURRENTLY ON list (items)');
wait_until($target, 'SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
sql($target, q{COMMIT PREPARED 'writer'});
sql($source, <<'SQL');
INSERT INTO list VALUES ('{NULL}');
CREATE TEMP TABLE model (id int);
CREATE TABLE alike (LIKE model);
SQL
same_ok($source, $target, 'a cancelled build leaves the replicat neither its role nor its settings');

done_testing();
