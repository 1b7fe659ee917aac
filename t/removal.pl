# Dump and restore, DROP EXTENSION, DROP DATABASE, and a catalog of the wrong version.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $source   = new_server('source');
my $target   = new_server('target');
my $other    = new_server('other', extension => 0);
my $conninfo = conninfo($source) . ' password=hush';
my $dump     = $target->basedir . '/dump.sql';
my $TRACES   = <<~'SQL';
	SELECT (SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'ddlgate replicat'),
		(SELECT count(*) FROM pg_replication_origin)
	SQL
my $SLOT_IS_LEFT = qr/WARNING: +replication slot "ddlgate_ext_rep_\w+" is left on the source/;

sub copy_target
{
	my ($node, $db) = @_;
	my (undef, $dump_errors) = run_command([ 'pg_dump', '-f', $dump, $target->connstr('app') ]);

	sql($node, "CREATE DATABASE $db", 'postgres');
	return $dump_errors . sql_error($node, "\\i $dump", $db);
}

replicate($source, $target, conninfo => $conninfo);
sql($source, 'CREATE TABLE t (id int); INSERT INTO t VALUES (1)');
sync($target);

subtest 'a dump of a running replicat' => sub {
	my $rules = "SELECT ddlgate.get_params('rep')";

	is(copy_target($target, 'copy'),                            q{},       'restores');
	is(sql($target, 'SELECT state FROM ddlgate.status', 'copy'), 'stopped', 'stopped');
	is(sql($target, $rules, 'copy'), sql($target, $rules), 'with its rules');
	like(sql_error($target, "SELECT ddlgate.start_replicat('rep')", 'copy'),
		qr/position of replicat "rep" is not known/, 'but without a position');
	like(sql_error($target, "SELECT ddlgate.drop_replicat('rep')", 'copy'),
		$SLOT_IS_LEFT, 'dropping the copy');
	sql($source, 'INSERT INTO t VALUES (2)');
	same_ok($source, $target, 'leaves the original alone');
};

subtest 'a dump of a stopped replicat' => sub {
	my $start = "SELECT ddlgate.start_replicat('rep')";

	sql($target, "SELECT ddlgate.stop_replicat('rep')");
	sql($source, 'INSERT INTO t VALUES (3)');
	copy_target($other, $_) for qw(moved late);
	like(sql_error($other, $start, 'moved'), qr/connection string/, 'loses its password');
	sql($other, 'SELECT ddlgate.alter_replicat(\'rep\', ' . quote_literal($conninfo) . ')', $_)
	  for qw(moved late);
	sql($other, $start, 'moved');
	same_ok($source, $other, 'goes on from its position', target_db => 'moved');

	sql($target, $start);
	same_ok($source, $target, 'and so does the original');
	my $slot    = sql($target, 'SELECT slot_name FROM ddlgate.status');
	my $applied = sql($target, 'SELECT applied_lsn FROM ddlgate.status');
	wait_until($source,
		"SELECT applied_lsn >= '$applied' FROM ddlgate.status WHERE slot_name = '$slot'");
	like(sql_error($other, $start, 'late'), qr/is not known/, 'a copy that missed changes refuses');
};

subtest 'DROP DATABASE' => sub {
	my $said = sql_error($other, 'DROP DATABASE moved', 'postgres');

	like($said, $SLOT_IS_LEFT, 'names the slot');
	unlike($said, qr/hush|ERROR/, 'shows no password');
	is(sql($other, $TRACES), '0|0', 'leaves no worker or origin');

	sql($target, 'ALTER DATABASE app IS_TEMPLATE true');
	like(sql_error($target, 'DROP DATABASE app', 'postgres'),
		qr/\A\S+ ERROR: +cannot drop a template/, 'when it fails, it warns of nothing');
	sql($target, 'ALTER DATABASE app IS_TEMPLATE false');
	sql($source, 'INSERT INTO t VALUES (4)');
	same_ok($source, $target, '... the replicat goes on');
};

subtest 'another catalog version' => sub {
	my $mismatch = qr/catalog has version 9.9, but its library needs version 1.1.*Install the release/s;

	sql($other, "SELECT ddlgate.add_extract('ext', 'DDL')",                          'late');
	sql($other, "UPDATE pg_extension SET extversion = '9.9' WHERE extname = 'ddlgate'", 'late');
	like(sql_error($other, 'TABLE ddlgate.status', 'late'), $mismatch, 'is named');
	is(sql($other, 'SELECT item FROM ddlgate.check_setup() WHERE NOT ok', 'late'),
		'catalog version', '... by check_setup too');
	like(sql_error($other, 'CREATE TABLE missed ()', 'late'), $mismatch, 'stops uncaptured DDL');
	like(sql_error($other, 'ALTER EXTENSION ddlgate UPDATE', 'late'),
		qr/no update path from version "9.9"/, 'does not stop an update from being tried');
	is(sql_error($other, 'DROP EXTENSION ddlgate', 'late'), q{}, 'nor DROP EXTENSION');
};

subtest 'DROP EXTENSION' => sub {
	sql($target, 'BEGIN; DROP EXTENSION ddlgate; ROLLBACK');
	sql($source, 'INSERT INTO t VALUES (5)');
	same_ok($source, $target, 'rolled back, it loses no position');

	like(sql_error($target, 'DROP EXTENSION ddlgate'), $SLOT_IS_LEFT, 'on a target names the slot');
	is(sql($target, $TRACES), '0|0', '... and leaves no worker or origin');

	sql($target, 'CREATE EXTENSION ddlgate');
	replicate($source, $target, extract_name => 'again');
	sync($target);
	like(sql_error($source, 'DROP SCHEMA ddlgate CASCADE'),
		qr/slot "ddlgate_ext_rep_\w+" is left without its extract/, 'on a source names the slots');
	is(sql($source, "SELECT relreplident FROM pg_class WHERE oid = 't'::regclass"),
		'd', '... and takes back replica identities');
	like(wait_for_abend($target), qr/\A.*ddlgate/, '... and abends its readers');
};

done_testing;
