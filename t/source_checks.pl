# A source that cannot serve a replicat is told apart, with the way to mend it.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', conf => 'max_wal_senders = 2');
my $target = new_server('target');
my $login  = conninfo($source);

sub refusal
{
	my ($conninfo, $extract) = @_;

	return sql_error($target,
		sprintf q{SELECT ddlgate.add_replicat('rep', %s, '%s', initial_load => 'none')},
		quote_literal($conninfo), $extract // 'ext');
}

# Adds a replicat, does some harm while it is stopped, and returns why it then abends.
sub abend_after
{
	my ($harm) = @_;

	is(refusal($login), q{}, 'a replicat is added');
	sync($target);
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	wait_until($source, 'SELECT NOT active FROM pg_replication_slots');
	$harm->(sql($source, 'SELECT slot_name FROM pg_replication_slots'));
	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	my $error = wait_for_abend($target);
	sql($target, q{SELECT ddlgate.drop_replicat('rep', force => true)});
	return $error;
}

sql($source, <<'SQL');
SELECT ddlgate.add_extract('ext', 'TABLE *.*;');
CREATE ROLE reader LOGIN IN ROLE pg_read_all_data;
SQL
like(refusal($login, 'other'), qr/extract "other" does not exist.*add_extract/s, 'no such extract');
like(refusal("$login dbname=postgres"), qr/CREATE EXTENSION ddlgate/,       'no extension');
like(refusal("$login user=reader"),     qr/ALTER ROLE reader REPLICATION/,  'no right to replicate');
like(refusal("$login dbname=nowhere"),  qr/could not connect.*"nowhere"/s, 'no such database');
unlike(refusal('password=two secret'), qr/\A\z|secret/, 'a bad connection string is not quoted');
like(
	sql_error($source, "SET ROLE reader; SELECT ddlgate.$_"),
	qr/permission denied/,
	"an ordinary role may not call $_") for q{greet_replicat('ext')}, 'sync_point()';

like(
	abend_after(sub { sql($source, "SELECT pg_drop_replication_slot('$_[0]')") }),
	qr/slot "\w+" does not exist.*ddlgate\.resync/s,
	'a dropped slot abends');
like(
	abend_after(
		sub {
			sql($source, <<~"SQL");
				SELECT pg_drop_replication_slot('$_[0]');
				SELECT pg_create_logical_replication_slot('$_[0]', 'ddlgate');
				SQL
		}),
	qr/past the replicat's position/,
	'so does one that was made anew');
like(
	abend_after(
		sub {
			sql($source, 'ALTER SYSTEM SET max_slot_wal_keep_size = 0; SELECT pg_reload_conf()');
			wait_until($source, <<~'SQL', "t");
				SELECT pg_logical_emit_message(true, 'filler', ''), pg_switch_wal() \gset
				CHECKPOINT;
				SELECT wal_status = 'lost' FROM pg_replication_slots
				SQL
			sql($source, 'ALTER SYSTEM RESET max_slot_wal_keep_size; SELECT pg_reload_conf()');
		}),
	qr/invalidated.*max_slot_wal_keep_size/s,
	'or invalidated');
like(
	abend_after(
		sub {
			sql($source, <<~'SQL');
				DROP EXTENSION ddlgate CASCADE;
				CREATE TABLE uncaptured ();
				CREATE EXTENSION ddlgate;
				SELECT ddlgate.add_extract('ext', 'TABLE *.*;');
				SQL
		}),
	qr/extract "ext" does not exist at this point/,
	'so does a stretch of WAL without the extract');
like(
	abend_after(
		sub {
			$source->stop;
			unlink $source->data_dir . '/ddlgate.key';
			$source->start;
		}),
	qr/key has changed/,
	"and a change of the source's key");

SKIP:
{
	skip 'this release trusts every output plugin', 1
	  if !sql($source, q{SELECT current_setting('output_plugin_libraries', true)});
	sql($source, q{ALTER SYSTEM SET output_plugin_libraries = pgoutput; SELECT pg_reload_conf()});
	wait_until($source, 'SHOW output_plugin_libraries', 'pgoutput');
	like(refusal($login), qr/output_plugin_libraries = 'pgoutput, ddlgate'/, 'an untrusted plugin');
}

$source->append_conf('postgresql.conf', "wal_level = minimal\nmax_wal_senders = 0");
$source->restart;
like(refusal($login), qr/Set wal_level = logical/, 'too low a wal_level, which refuses walsenders');

done_testing;
