# APPLY_PARALLELISM: order, dependencies, barriers, errors and lost workers.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use DdlGate::Pgbench;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;");
my ($source, $target) = @{$pair}{qw(source target)};
my $workers = q{FROM pg_stat_activity WHERE backend_type = 'ddlgate apply worker'};

# Each statement is a transaction, and all wait for the replicat.
sub backlog
{
	my ($script) = @_;

	$pair->rows(q{SELECT ddlgate.stop_replicat('rep')});
	$pair->source($script);
	$pair->resume;
	return;
}

sub times_over
{
	my ($count, $format) = @_;

	return "SELECT format(\$\$$format\$\$, n, n + 1, n % 7) FROM generate_series(1, $count) n \\gexec\n";
}

$pair->target('ALTER SYSTEM SET track_commit_timestamp = on');
$target->restart;
$pair->rules('APPLY_PARALLELISM 4');
$pair->source(<<'SQL');
CREATE TABLE t (id int PRIMARY KEY, n int);
CREATE TABLE mail (id int PRIMARY KEY, address int);
CREATE TABLE keyless (n int);
SQL
$pair->rows(<<'SQL');
ALTER SYSTEM SET deadlock_timeout = '50ms';
SELECT pg_reload_conf();
CREATE UNIQUE INDEX ON mail (address);
CREATE TABLE seen (id int, pid int);
CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	PERFORM pg_sleep(random() * 0.004);
	INSERT INTO public.seen VALUES (NEW.id, pg_backend_pid());
	RETURN NEW;
END $$;
CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(random() * 0.004); RETURN NULL; END';
CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NEW; END';
CREATE TRIGGER see BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION see();
CREATE TRIGGER dawdle AFTER INSERT OR UPDATE OR DELETE ON mail FOR EACH ROW EXECUTE FUNCTION dawdle();
CREATE TRIGGER dawdle AFTER INSERT OR UPDATE OR DELETE ON keyless FOR EACH ROW EXECUTE FUNCTION dawdle();
ALTER TABLE t ENABLE REPLICA TRIGGER see;
ALTER TABLE mail ENABLE REPLICA TRIGGER dawdle;
ALTER TABLE keyless ENABLE REPLICA TRIGGER dawdle;
SQL

backlog(times_over(200, 'INSERT INTO t VALUES (%s)'));
$pair->agree('t', 'rows arrive');
$pair->target_is('SELECT count(DISTINCT pid) >= 4 FROM seen', 't', 'through four workers');
$pair->target_is(<<'SQL', '200|0', "once, and commit in the source's order");
SELECT count(*), count(*) FILTER (WHERE at < previous)
FROM (SELECT at, lag(at) OVER (ORDER BY id) AS previous FROM seen, pg_xact_commit_timestamp(seen.xmin) at) commits
SQL

my $logged = -s $target->logfile;
backlog(times_over(60, 'BEGIN; DELETE FROM mail WHERE address = %3$s; INSERT INTO mail VALUES (%1$s, %3$s); COMMIT'));
$pair->agree('mail', "a unique key of the target's own");
backlog(times_over(60, 'BEGIN; INSERT INTO keyless VALUES (%1$s); UPDATE keyless SET n = %2$s WHERE n = %1$s - 1; COMMIT'));
$pair->agree('keyless', 'a table with no key');
backlog(times_over(60, 'UPDATE t SET n = %1$s WHERE id = %3$s') . 'ALTER TABLE t RENAME n TO m;' . times_over(60, 'UPDATE t SET m = m + %1$s WHERE id = %3$s'));
$pair->agree('t', 'rows that change again, around DDL');
ok(!$target->log_contains(qr/gives its work back/, $logged), 'all of which wait for each other, and need no second try');

my $holder = $target->background_psql('app');
my $holder_pid = $holder->query_safe('SELECT pg_backend_pid()');
$holder->query_safe('BEGIN; SELECT FROM t WHERE id = 5 FOR UPDATE');
backlog(times_over(20, 'UPDATE t SET m = 0 WHERE id = %1$s'));
eventually_is($target, 'SELECT blocked_by FROM ddlgate.status', "{$holder_pid}", 'status names who keeps a worker waiting');

# A commit with nothing to send passes while the workers are busy.
$pair->source('ANALYZE t');
wait_until($source, 'SELECT sent_lsn >= pg_current_wal_flush_lsn() FROM pg_stat_replication');
$holder->quit;
sync($target);
backlog('SELECT');
$pair->agree('t', 'which a restart does not take for a gap');

$pair->target('INSERT INTO t VALUES (1030)');
backlog(times_over(60, 'INSERT INTO t VALUES (1000 + %s)'));
like(wait_for_abend($target), qr/\(id\)=\(1030\)/, 'an error abends');
is($pair->target('SELECT count(*), max(id) FROM t WHERE id > 1000'), '30|1030', 'with all before it applied, and nothing after');
$pair->rules("APPLY_PARALLELISM 4\nREPERROR (unique_violation, DISCARD)");
$pair->resume;
$pair->agree('t', 'or follows its rule');

$pair->rules('APPLY_PARALLELISM 4');
$pair->target(<<'SQL');
CREATE TABLE total AS SELECT 0 AS n;
CREATE OR REPLACE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
'BEGIN PERFORM pg_sleep(random() * 0.004); UPDATE public.total SET n = n + 1; RETURN NEW; END';
SQL
backlog(times_over(60, 'INSERT INTO t VALUES (2000 + %s)'));
$pair->target_is('TABLE total', 60, 'a trigger that makes workers wait for each other runs once for each row');

ok($target->log_contains(qr/applies with one worker for \d+ s/), 'and after a failure the workers rest');
$pair->target('DROP TRIGGER see ON t');

$pair->source('CREATE TABLE parent (id int PRIMARY KEY) PARTITION BY HASH (id); CREATE TABLE child (id int PRIMARY KEY);'
	  . 'CREATE TABLE parents PARTITION OF parent FOR VALUES WITH (MODULUS 1, REMAINDER 0)');
$pair->rows(<<'SQL');
ALTER TABLE parent ADD children int DEFAULT 0;
CREATE FUNCTION has_parent(int) RETURNS bool STABLE LANGUAGE sql AS 'SELECT EXISTS (SELECT FROM public.parent WHERE id = $1)';
CREATE FUNCTION count_child() RETURNS trigger LANGUAGE plpgsql AS
'BEGIN UPDATE public.parent SET children = children + 1 WHERE id = NEW.id; RETURN NULL; END';
CREATE TRIGGER linger BEFORE INSERT ON parent FOR EACH ROW EXECUTE FUNCTION linger();
CREATE TRIGGER count_child AFTER INSERT ON child FOR EACH ROW EXECUTE FUNCTION count_child();
ALTER TABLE parent ENABLE REPLICA TRIGGER linger;
ALTER TABLE child ENABLE REPLICA TRIGGER count_child;
SQL
$logged = -s $target->logfile;
backlog(times_over(60, 'INSERT INTO parent VALUES (%1$s)$$, n), format($$INSERT INTO child VALUES (%1$s)'));
$pair->target_is('SELECT sum(children) FROM parent', 60, 'a trigger finds the rows of earlier transactions');
ok($target->log_contains(qr/read table "parent" before earlier changes/, $logged), 'and the log says why the workers gave up');
$pair->target('DROP TRIGGER count_child ON child');
$pair->rules("APPLY_PARALLELISM 4\nMAP public.child, TARGET public.child, FILTER (\@SQL ('public.has_parent(id)'));");
backlog(times_over(60, 'INSERT INTO parent VALUES (100 + %1$s)$$, n), format($$INSERT INTO child VALUES (100 + %1$s)'));
$pair->agree('child', 'as does a filter');

backlog('SELECT');

# The worker's first temporary table registers an exit callback after that of the crew.
$pair->source('INSERT INTO t VALUES (2500); INSERT INTO t VALUES (2501); INSERT INTO t VALUES (2503); CREATE TEMP TABLE model (id int); CREATE TABLE copied (LIKE model)');
$pair->rules('APPLY_PARALLELISM 3');
$pair->source('INSERT INTO t VALUES (2502)');
$pair->agree('t', 'the number of workers can change after any DDL');

$pair->source('CREATE TABLE spelt (id numeric PRIMARY KEY)');
backlog(times_over(60, 'INSERT INTO spelt VALUES (%1$s)$$, n), format($$DELETE FROM spelt WHERE id = %1$s$$, n), format($$INSERT INTO spelt VALUES (%1$s.00)'));
$pair->agree('spelt', 'a key that comes back spelt otherwise');

$pair->source('CREATE TABLE narrow (id int PRIMARY KEY); CREATE TABLE wide (id bigint PRIMARY KEY); INSERT INTO wide SELECT generate_series(1, 100)');
$pair->rows('TRUNCATE wide');
$pair->rules("APPLY_PARALLELISM 4\nHANDLECOLLISIONS\nMAP public.narrow, TARGET public.wide;");
$pair->target('CREATE TRIGGER dawdle BEFORE INSERT ON wide FOR EACH ROW EXECUTE FUNCTION linger(); ALTER TABLE wide ENABLE REPLICA TRIGGER dawdle');
backlog(times_over(100, 'INSERT INTO narrow VALUES (%1$s)$$, n), format($$DELETE FROM wide WHERE id = %1$s'));
$pair->target_is('SELECT count(*) FROM wide', 0, 'two tables whose keys differ in type meet in one target in order');

$pair->rules('APPLY_PARALLELISM 4');
backlog('SELECT');
system_or_bail('pgbench', qw(--initialize --quiet --init-steps=dtgp), $source->connstr('app'));
sync($target);
my $writer = DdlGate::Pgbench->start($source, qw(--client=2 --rate=1000 --builtin=simple-update));
for my $signal (qw(TERM KILL TERM))
{
	wait_until($target, "SELECT count(*) = 4 $workers", 't');
	kill $signal, my $pid = $pair->target("SELECT max(pid) $workers");
	wait_until($target, "SELECT count(*) = 0 $workers AND pid = $pid", 't');
}
wait_until($target, "SELECT count(*) = 4 $workers", 't');
$writer->stop;
$pair->agree('pgbench_history', 'a worker that is ended or killed loses and repeats nothing');

$pair->rules('APPLY_PARALLELISM 64');
backlog(times_over(20, 'INSERT INTO t VALUES (3000 + %s)'));
$pair->agree('t', 'with too few free workers it goes on');
like($pair->target('SELECT message FROM ddlgate.report'), qr/asks for 64 workers, but only \d+ can be spared/, 'and says so');
$pair->target_is(q{SELECT ok FROM ddlgate.check_setup() WHERE item = 'free background workers'}, 't', 'but leaves one for others');
eventually_is($target, "SELECT count(*) $workers", 0, 'idle workers end');
backlog(times_over(20, 'INSERT INTO t VALUES (4000 + %s)'));
wait_until($target, "SELECT count(*) > 0 $workers", 't');
like($pair->target(q{SELECT message FROM ddlgate.check_params('replicat', 'APPLY_PARALLELISM 65')}), qr/cut to its limit of 64/, 'too many earn a warning');
$pair->target(q{SELECT ddlgate.stop_replicat('rep')});
eventually_is($target, "SELECT count(*) $workers", 0, 'they stop with the replicat');

done_testing();
