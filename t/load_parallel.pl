# A load's jobs split a large table, and a load that is killed again and again ends equal.
use strict;
use warnings;

use DdlGate;
use Test::More;
use Time::HiRes qw(sleep);

my $source = new_server('source');
my $target = new_server('target', conf => 'ddlgate.load_split_size = 256kB');

sub load_into
{
	my ($db, $script, %option) = @_;

	sql($target, "CREATE DATABASE $db");
	sql($target, "CREATE EXTENSION ddlgate; $script", $db);
	return replicate($source, $target, initial_load => 'all', extract_name => $db, target_db => $db, %option);
}

sql($source, <<'SQL');
CREATE TABLE large (id int PRIMARY KEY, n int UNIQUE, note text);
INSERT INTO large SELECT g, -g, md5(g::text) FROM generate_series(1, 100000) g;
UPDATE large SET note = (SELECT string_agg(md5(g::text), '') FROM generate_series(1, 500) g) WHERE id % 9000 = 0;
CREATE TABLE split (id int PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE split0 PARTITION OF split FOR VALUES WITH (MODULUS 1, REMAINDER 0);
INSERT INTO split VALUES (1), (2);

-- A restore would refuse these rows, and fire this trigger.
CREATE TABLE child (id int REFERENCES large);
CREATE FUNCTION is_known(int) RETURNS bool LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM public.large WHERE id = $1)';
CREATE TABLE checked (id int CHECK (is_known(id)));
INSERT INTO child VALUES (1), (2);
INSERT INTO checked VALUES (1), (2);
SET session_replication_role = replica;
DELETE FROM large WHERE id = 2;
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE division_by_zero; END';
CREATE TRIGGER refuse BEFORE INSERT ON checked FOR EACH ROW EXECUTE FUNCTION refuse();
ALTER TABLE checked ENABLE ALWAYS TRIGGER refuse;
SQL

like(sql_error($target, q{SELECT ddlgate.add_replicat('rep', '', 'ext', load_jobs => 0)}),
	qr/load_jobs must be between 1 and 64/, 'load_jobs is checked');

# Each job stops at its first row of the table, in a default that only the target has.
my $GATE = <<'SQL';
CREATE FUNCTION at_gate() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM pg_advisory_xact_lock_shared(1)';
CREATE TABLE large (id int PRIMARY KEY, n int UNIQUE, note text, gate int DEFAULT at_gate());
BEGIN;
SELECT pg_advisory_xact_lock(1);
PREPARE TRANSACTION 'gate';
SQL
my $AT_GATE = q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted};

load_into(three => $GATE, load_jobs => 3);
eventually_is($target, $AT_GATE, 3, 'three jobs work on one table');
is(sql($target, q{SELECT count(*) FROM pg_index WHERE NOT indisvalid}, 'three'), 2, 'whose indexes are invalid meanwhile');
sql($target, q{COMMIT PREPARED 'gate'; CALL ddlgate.wait_for_sync('rep'); DROP FUNCTION at_gate CASCADE;
	ALTER TABLE large DROP gate}, 'three');
same_ok($source, $target, 'rows that a restore would refuse are loaded', target_db => 'three');
is( sql($target, <<~'SQL', 'three'), 'checked child large split split0', 'the tables are analyzed');
	SELECT string_agg(DISTINCT tablename, ' ') FROM pg_stats WHERE schemaname = 'public'
	SQL
is(sql_error($target, q{CREATE EXTENSION amcheck; SELECT bt_index_check(indexrelid, true) FROM pg_index
	WHERE indrelid = 'large'::regclass}, 'three'), q{}, 'and their indexes are whole');
sql($target, q{SELECT ddlgate.drop_replicat('rep')}, 'three');

# Each table's file tells whether it was emptied, and its rows' transactions whether it was written.
my $FINISHED = <<'SQL';
SELECT format('SELECT %L, pg_relation_filenode(%1$L), count(*), sum(xmin::text::bigint) FROM %1$s', table_name)
FROM ddlgate.load_progress WHERE state IN ('copied', 'done') AND table_name ~ 'many' \gexec
SQL
sql($source, <<'SQL');
SELECT format('CREATE TABLE many%s AS SELECT id, md5(id::text) FROM generate_series(1, %s) id', g, 1000 * (g % 12 + 1)),
       format('ALTER TABLE many%s ADD PRIMARY KEY (id)', g)
FROM generate_series(1, 120) g \gexec
SQL
load_into(killed => q{}, load_jobs => 2);

my ($copied_twice, $struck_midway, %first_seen) = (0, 0);
for my $kill (1 .. 20)
{
	my $node = $kill % 2 ? $target : $source;

	wait_until($target, q{SELECT count(*) > 0 FROM pg_stat_activity, ddlgate.status
		WHERE backend_type = 'ddlgate copy job' OR status.state = 'running'}, 't', 'killed');
	sleep rand 0.03;
	$node->stop('immediate');
	$node->start;
	sql($target, q{SELECT ddlgate.stop_replicat('rep')}, 'killed');
	$struck_midway++ if sql($target, 'SELECT count(*) FROM ddlgate.reload_request', 'killed');
	for my $line (split /\n/, sql($target, $FINISHED, 'killed'))
	{
		$copied_twice++ if ($first_seen{ $line =~ s/[|].*//r } //= $line) ne $line;
	}
	sql($source, "UPDATE large SET note = 'kill $kill' WHERE id % 1000 = $kill; ALTER TABLE large ADD c$kill int");
	sql($target, q{SELECT ddlgate.start_replicat('rep')}, 'killed');
}
same_ok($source, $target, 'a load that is killed 20 times ends equal', target_db => 'killed');
my %at_end = map { $_ => 1 } split /\n/, sql($target, $FINISHED, 'killed');

note "$struck_midway kills struck midway, after " . keys(%first_seen) . ' tables were finished';
ok($struck_midway && %first_seen, 'some tables were finished between the kills');
is($copied_twice + grep({ !$at_end{$_} } values %first_seen), 0, 'and none of them was copied again');
sql($target, q{SELECT ddlgate.drop_replicat('rep')}, 'killed');

# With no worker to spare, the replicat does the copying itself.
$target->append_conf('postgresql.conf', "max_worker_processes = 2\nmax_logical_replication_workers = 0");
$target->restart;
load_into(alone => q{});
same_ok($source, $target, 'a load needs no free worker', target_db => 'alone');
sql($target, q{DELETE FROM many1; SELECT ddlgate.reload_table('rep', 'many1')}, 'alone');
same_ok($source, $target, 'nor does a reload', target_db => 'alone');

done_testing();
