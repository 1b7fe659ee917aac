# verify is exact beside writes and DDL, on a two-way link too, and is in nobody's way.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pgbench;
use DdlGate::Verify         qw(verify listed finds_ok repairs_ok);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);

sub writer
{
	my ($node, $script) = @_;
	my $file = $node->basedir . '/script.sql';

	unlink $file;
	append_to_file($file, $script);
	return DdlGate::Pgbench->start($node, "--file=$file", '--rate=300');
}

replicate($source, $target);
sql($source, <<'SQL');
CREATE TABLE hot (id int PRIMARY KEY, n int, v text);
INSERT INTO hot SELECT i, 0 FROM generate_series(1, 100) i;
CREATE TABLE log (id serial, n int);
CREATE TABLE cold AS SELECT i AS id FROM generate_series(1, 10) i;
SQL

my $writer = writer($source, <<'SQL');
\set id random(1, 10)
UPDATE hot SET n = n + 1 WHERE id = :id;
INSERT INTO log (n) VALUES (:id);
\if :id = 1
ALTER TABLE hot ADD more int DEFAULT 7 \; ALTER TABLE hot DROP v \; ALTER TABLE hot RENAME more TO v;
CREATE OR REPLACE VIEW seen AS SELECT id FROM log WHERE n > :client_id + 1;
\endif
SQL
finds_ok($target, q{}, "no false alarm, run $_") for 1 .. 3;
sql($target, 'UPDATE hot SET n = -1 WHERE id = 50; DELETE FROM hot WHERE id = 60');
repairs_ok($target, "changed public.hot (id)=(50)\nmissing public.hot (id)=(60)", 'cold rows among hot ones');
ok(($writer->stop)[0], 'the writer met no error');
same_ok($source, $target, 'the stream went on');

# A transaction on the source keeps the snapshot waiting.
my $holder = $source->background_psql('app');
my $caller = $target->background_psql('app', on_error_stop => 0);

$holder->query_safe('BEGIN; SELECT pg_current_xact_id()');
$caller->query_until(qr/sent/, "\\echo sent\nCALL ddlgate.verify('rep');\n");
eventually_is($target, 'SELECT phase FROM ddlgate.verify_progress', 'waiting for the replicat', 'it shows its progress');
like(sql_error($target, q{CALL ddlgate.verify('rep')}), qr/is running a verify/, 'a second one is refused');
sql($source, 'INSERT INTO cold VALUES (11)');
same_ok($source, $target, 'the stream goes on while its snapshot waits for a transaction');
sql($target, 'SELECT pg_cancel_backend(pid) FROM ddlgate.verify_progress');
eventually_is($source, 'SELECT count(*) FROM pg_replication_slots WHERE temporary', 0, 'a cancel leaves nothing on the source');
$holder->query_safe('COMMIT');
$holder->quit;
$caller->quit;
finds_ok($target, q{}, 'the next one runs');

# Both ways
replicate($target, $source, extract_name => 'back', replicat_name => 'ret');
$writer = writer($target, <<'SQL');
\set id random(1, 10)
UPDATE hot SET n = n + 1 WHERE id = :id;
INSERT INTO log (n) VALUES (:id);
SQL
finds_ok($target, q{}, "this end's writes on their way are no difference, run $_") for 1 .. 3;
sql($source, q{SET session_replication_role = replica; SELECT ddlgate.add_param('ext', 'TABLEEXCLUDE public.log;');
	INSERT INTO log (id, n) VALUES (0, 0); SELECT ddlgate.drop_rule(max(id)) FROM ddlgate.rule});
repairs_ok($target, 'missing public.log (id, n)=(0, 0)', 'a true one is');
ok(($writer->stop)[0], 'the writer met no error');
sync($source, 'ret');
is(sql($source, 'SELECT count(*) FROM log WHERE n > 0'), sql($target, 'SELECT count(*) FROM log WHERE n > 0'), 'no write was erased');
is(sql($source, 'SELECT count(*) FROM log WHERE n = 0'), 1, 'and the repair did not come back');

done_testing();
