# Beside built-in logical replication, and in place of it.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pgbench;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
my $plain = new_server('plain', extension => 0, conf => "shared_preload_libraries = ''");

sub subscribe
{
	my ($node, $publisher, $name, $options) = @_;
	my $address = quote_literal($publisher->connstr('app'));

	sql($node, "CREATE SUBSCRIPTION $name CONNECTION $address PUBLICATION $name " . ($options // q{}));
	wait_until($node, q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel}, 't');
	return;
}

sql($source, 'DROP EXTENSION ddlgate; CREATE PUBLICATION everything FOR ALL TABLES');
sql($_, 'CREATE TABLE t (id int)') for $source, $target, $plain;
subscribe($plain, $source, 'everything');
sql($source, <<'SQL');
CREATE EXTENSION ddlgate;
SELECT ddlgate.add_extract('ext', 'DDL INCLUDE ALL; TABLE public.t;');
SELECT format('COMMENT ON TABLE t IS %L', string_agg(md5(n::text), '')) FROM generate_series(1, 1000) n \gexec
SELECT ddlgate.set_params('ext', 'DDL INCLUDE MAPPED; TABLE public.*;');
VACUUM FULL;
SET ddlgate.capture = off;
ALTER TABLE ddlgate.discard ALTER size TYPE bigint;
BEGIN;
INSERT INTO ddlgate.discard (process, size, error) SELECT 'ext', 0, string_agg(md5(n::text), '') FROM generate_series(1, 1000) n;
INSERT INTO t VALUES (1);
COMMIT;
SQL
eventually_is($plain, 'TABLE t', 1, 'a subscriber of all tables goes on when its publisher gets an extract');
sql($plain,  'DROP SUBSCRIPTION everything; TRUNCATE t; ALTER TABLE t ADD r float8');
sql($source, 'DROP PUBLICATION everything');

my $dump = $source->basedir . '/app.dump';
system_or_bail('pg_dump', '--format=custom', "--file=$dump", $source->connstr('app'));
sql($plain, 'CREATE DATABASE restored');
$plain->command_ok([ qw(pg_restore --exit-on-error --dbname=restored), $dump ], "a source's dump restores where ddlgate is not preloaded");

system_or_bail('pgbench', qw(--initialize --quiet --init-steps=dtgp), $source->connstr('app'));
system_or_bail('pgbench', qw(--initialize --quiet --init-steps=dtp),  $target->connstr('app'));
sql($source, 'CREATE PUBLICATION old FOR TABLES IN SCHEMA public');
subscribe($target, $source, 'old');

my %unlike = (
	'TABLE public.pgbench*;'                            => 'table public.t is published, but not captured',
	"IGNOREDELETES\nTABLE public.*;"                    => 'other kinds of change',
	'TABLE public.t, WHERE (id > 0); TABLE public.*;'   => 'has a filter in the extract alone',
	'TABLE public.pgbench_tellers, COLSEXCEPT (filler); TABLE public.*;' => 'other values of column "filler"');
my $adopt = q{CALL ddlgate.adopt_subscription('old', 'rep', 'new')};
sql($source, q{SELECT ddlgate.drop_extract('ext'), ddlgate.add_extract('new', '')});
for my $params (sort keys %unlike)
{
	sql($source, "SELECT ddlgate.set_params('new', '$params')");
	like(sql_error($target, $adopt), qr/cannot adopt.*\Q$unlike{$params}/, "refused: $unlike{$params}");
}

sql($source, q{SELECT ddlgate.drop_extract('new')});
my $writer = DdlGate::Pgbench->start($source, '--client=2', '--rate=500');
wait_until($target, 'SELECT count(*) > 100 FROM pgbench_history', 't');
sql($source, q{SELECT ddlgate.add_extract('new', 'DDL INCLUDE MAPPED; TABLE public.*;')});
sql($target, $adopt);
my $adopted = sql($target, 'SELECT count(*) FROM pgbench_history');
wait_until($target, "SELECT count(*) > $adopted + 100 FROM pgbench_history", 't');
ok(($writer->stop)[0], 'a subscription is adopted under pgbench');
my $verify = q{CALL ddlgate.wait_for_sync('rep'); CALL ddlgate.verify('rep', '{pgbench_history, pgbench_accounts, pgbench_tellers}')};
is(sql($target, $verify), 0, 'with nothing lost or doubled');
is(sql($target, 'SELECT subenabled FROM pg_subscription; DROP SUBSCRIPTION old'), 'f', 'and is left disabled');

sql($target, 'CREATE PUBLICATION onward FOR TABLE t');
subscribe($plain, $target, 'onward');
sql($source, 'ALTER TABLE t ADD r float8 DEFAULT random(); INSERT INTO t VALUES (2)');
wait_until($plain, 'SELECT max(id) FROM t', 2);
is(sql($plain, 'SELECT id FROM t ORDER BY 1'), "1\n2", "a subscriber of the target does not get a rewritten table's rows twice");

$_->stop for $plain, $target;
sql($source, q{SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE NOT active});
sql($source, q{SELECT pg_create_logical_replication_slot('seed', 'pgoutput')});
$writer = DdlGate::Pgbench->start($source, '--client=2', '--rate=500');
$source->backup('seed');
my $clone = PostgreSQL::Test::Cluster->new('clone');
$clone->init_from_backup($source, 'seed');
$clone->start;
my $after = sql($clone, 'SELECT pg_last_wal_replay_lsn()');
my $add   = "SELECT ddlgate.add_replicat('rep', " . quote_literal($source->connstr('app')) . ", 'new', after_lsn => '%s')";
like(sql_error($clone, sprintf $add, '0/1'), qr/no logical slot of the source still has/, 'a position needs a slot');
sql($clone, q{SELECT ddlgate.drop_extract('new')});
sql($clone, sprintf $add, $after);
ok(($writer->stop)[0], 'a replicat starts from a physical backup');
is(sql($clone, $verify), 0, 'at its exact position');

done_testing();
