# Beside Debian's pg_repack, PostGIS, pg_cron and PgQ, with no rule for any of them.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pgbench;
use DdlGate::Switchover qw(switchover_call);
use PostgreSQL::Test::Utils qw(append_to_file run_command);
use Test::More;

my ($shared) = run_command([qw(pg_config --sharedir)]);
plan skip_all => "needs Debian's builds of them" if !-e "$shared/extension/pg_repack.control";

my $conf = "shared_preload_libraries = 'ddlgate, pg_cron'\ncron.database_name = app\ncron.use_background_workers = on";
my ($source, $target) = map { new_server($_, conf => $conf) } qw(source target);

sql($source, <<'SQL');
CREATE EXTENSION pg_repack;
CREATE EXTENSION pg_cron;
CREATE EXTENSION postgis_topology CASCADE;
SELECT topology.CreateTopology('roads');
SELECT cron.schedule('tick', '0 0 1 1 *', 'SELECT 1');
CREATE TABLE t (id int PRIMARY KEY, n int, note text);
INSERT INTO t SELECT generate_series(1, 5000), 0;
SQL
replicate($source, $target, initial_load => 'all');
sync($target);
sql($source, q{SELECT topology.CreateTopology('rails')});
sync($target);
my $topologies = 'SHOW search_path; SELECT name FROM topology.topology ORDER BY id; SELECT last_value FROM topology.topology_id_seq';
is(sql($target, $topologies), sql($source, $topologies), "a script runs as in a fresh connection, and its table's sequence follows");

my $script = $source->basedir . '/writes.sql';
append_to_file($script, "\\set id random(1, 5000)\nUPDATE t SET n = n + 1 WHERE id = :id;\n");
my $writer = DdlGate::Pgbench->start($source, '--rate=200', "--file=$script");
for my $run ([ $source, qw(--table=t) ], [ $source, qw(--table=t --only-indexes) ], [ $target, qw(--table=t) ], [$source], [$target],
	[ $source, qw(--table=ddlgate.rule --only-indexes) ])
{
	my ($node, @options) = @$run;

	$node->command_ok([ 'pg_repack', '--dbname=app', @options ], "pg_repack @options on the " . $node->name);
}
ok(($writer->stop)[0], 'under writes');
is(sql($target, q{CALL ddlgate.wait_for_sync('rep'); CALL ddlgate.verify('rep')}), 0, 'which leaves the ends equal');

sql($source, q{SELECT cron.schedule('tock', '0 0 2 1 *', 'SELECT 2')});
sync($target);
my $jobs = q{SELECT string_agg(jobname, ' ' ORDER BY jobname) FROM cron.job WHERE active AND nodeport = current_setting('port')::int};
is(sql($target, $jobs), q{}, 'jobs stay on the source');
sql($target, switchover_call($source, $target));
is_deeply([ map { sql($_, $jobs) } $source, $target ], [ q{}, 'tick tock' ], 'until a switchover moves them');
sql($source, switchover_call($target, $source));
is_deeply([ map { sql($_, $jobs) } $source, $target ], [ 'tick tock', q{} ], 'or moves them back');

sql($target, q{SELECT ddlgate.set_params('rep', 'MAP *.*, TARGET dr_*.*;')});
sql($source, <<'SQL');
CREATE EXTENSION pgq;
INSERT INTO pgq.queue (queue_name, queue_data_pfx, queue_event_seq, queue_tick_seq) VALUES ('q', 'a', 'b', 'c');
SQL
sync($target);
is(sql($target, 'SELECT queue_name FROM pgq.queue'), 'q', "an extension's rows go where it is installed");

done_testing();
