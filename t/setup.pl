# A server that is not set up right says which setting or command mends it.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', conf => "shared_preload_libraries = 'plpgsql'", extension => 0);
my $target = new_server('target', conf => "max_worker_processes = 3\nwal_level = replica");
my $conninfo    = quote_literal(conninfo($source));
my $ADD_EXTRACT = "SELECT ddlgate.add_extract('ext', 'DDL; TABLE public.*;')";

sub configure
{
	my ($node, @settings) = @_;

	$node->append_conf('postgresql.conf', join "\n", @settings);
	$node->restart;
	return;
}

sub problems
{
	my ($node) = @_;

	return sql($node, "SELECT item || ': ' || hint FROM ddlgate.check_setup() WHERE NOT ok");
}

sub add_replicat
{
	my ($name, $more) = @_;

	$more //= q{initial_load => 'none'};
	return sql_error($target, "SELECT ddlgate.add_replicat('$name', $conninfo, 'ext', $more)");
}

like(
	sql_error($source, 'BEGIN; CREATE EXTENSION ddlgate'),
	qr/Set shared_preload_libraries = 'plpgsql, ddlgate'/,
	'CREATE EXTENSION without the library preloaded');

configure($source, "shared_preload_libraries = 'ddlgate'", 'wal_level = replica');
like(
	sql_error($source, <<~'SQL'), qr/not a superuser/, 'a schema that an ordinary role owns');
	BEGIN;
	CREATE SCHEMA ddlgate AUTHORIZATION pg_monitor;
	CREATE EXTENSION ddlgate
	SQL
sql($source, 'CREATE EXTENSION ddlgate');
like(problems($source),                qr/\Awal_level: Set wal_level = logical.*\z/, 'wal_level');
like(sql_error($source, $ADD_EXTRACT), qr/Set wal_level = logical/, '... in add_extract');

configure($source, 'wal_level = logical', 'max_replication_slots = 2');
sql($source, $ADD_EXTRACT);
is(problems($source), q{}, 'a sound source');

SKIP:
{
	skip 'this server allows every output plugin', 3
	  if !sql($source, "SELECT count(*) FROM pg_settings WHERE name = 'output_plugin_libraries'");
	my $cure = qr/output_plugin_libraries = 'pgoutput, ddlgate'/;

	configure($source, "output_plugin_libraries = 'pgoutput'");
	like(problems($source), $cure, 'output_plugin_libraries');
	like(sql_error($source, "SELECT ddlgate.add_extract('e', 'DDL')"), $cure, '... in add_extract');
	like(add_replicat('rep', 'start => false'), qr/output_plugin_libraries/, '... in add_replicat');
	configure($source, "output_plugin_libraries = 'pgoutput, ddlgate'");
}

is(add_replicat('rep'), q{}, 'the last free worker is taken');
like(problems($target), qr/\Afree background workers: .*max_worker_processes.*\z/,
	'no free worker, and no word of wal_level on a target');
like(add_replicat('second'), qr/Raise max_worker_processes/, '... in add_replicat');

is(add_replicat('second', 'start => false'), q{}, 'the last free slot is taken');
like(problems($source), qr/Raise max_replication_slots/, 'no free slot');
like(add_replicat('third', 'start => false'), qr/max_replication_slots/, '... in add_replicat');

sql($target, "SELECT ddlgate.start_replicat('second')");
like(
	sql($target, "SELECT state, last_error FROM ddlgate.status WHERE name = 'second'"),
	qr/^retrying\|.*max_worker_processes/,
	'a replicat that finds no worker says so');
sql($target, "SELECT ddlgate.drop_replicat('second')");

sql($source, 'CREATE UNLOGGED TABLE cache (); CREATE SCHEMA s; CREATE UNLOGGED TABLE s.cache ()');
like(problems($source), qr/\Atable public.cache: .*SET LOGGED.*\z/, 'a captured unlogged table');

sql($target, "SELECT ddlgate.stop_replicat('rep')");
sql($source, <<~'SQL');
	DROP TABLE cache;
	ALTER SYSTEM SET max_wal_size = '32MB';
	SELECT pg_reload_conf();
	SQL
sql($source, "SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal()") for 1 .. 3;
like(problems($source), qr/\Aslot ddlgate_ext_rep_\w+: It holds \d+ MB of WAL/, 'a slot far behind');

configure($source, "shared_preload_libraries = ''");
like(problems($source), qr/\Ashared_preload_libraries: Set/, 'the library is no longer preloaded');
like(sql_error($source, 'CREATE TABLE missed ()'),
	qr/shared_preload_libraries/, '... and no DDL slips past the extract unremarked');
is(sql($source, q{DROP EXTENSION ddlgate; SELECT count(*) FROM pg_extension WHERE extname = 'ddlgate'}),
	0, '... and the extension can be dropped');

done_testing;
