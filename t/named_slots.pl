# add_replicat with slot_name: a slot that someone else has made is kept, and another's is refused.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source   = new_server('source');
my $target   = new_server('target');
my $conninfo = quote_literal(conninfo($source));
my $SLOTS    = q{SELECT string_agg(slot_name, ' ' ORDER BY slot_name) FROM pg_replication_slots};
my $CLAIMS   = 'SELECT slot_name FROM ddlgate.slot_claim ORDER BY 1';

sub add
{
	my ($slot, $more) = @_;

	return "SELECT ddlgate.add_replicat('rep', $conninfo, 'ext', 'DDL INCLUDE ALL; MAP *.*, TARGET *.*;',"
	  . ' slot_name => ' . quote_literal($slot) . ', ' . ($more // q{initial_load => 'none'}) . ');';
}

sub make_slot
{
	my ($slot, $plugin, $db) = @_;

	return sql($source, "SELECT pg_create_logical_replication_slot('$slot', '$plugin')", $db);
}

sub new_database
{
	my ($db) = @_;

	sql($target, "CREATE DATABASE $db");
	return sql($target, 'CREATE EXTENSION ddlgate', $db);
}

sql($source, q{SELECT ddlgate.add_extract('ext', 'DDL INCLUDE ALL; TABLE *.*;')});
like(sql_error($target, add($_)), qr/invalid slot_name/, "a bad name: '$_'") for q{}, 'Big', "it's", 'x' x 64;
like(sql_error($target, add('ddlgate_ext_rep_030001a2b3c4d')), qr/names that ddlgate chooses/, 'a reserved one');

make_slot('of_pgoutput', 'pgoutput');
make_slot('of_postgres', 'ddlgate', 'postgres');
sql($source, q{SELECT pg_create_physical_replication_slot('physical')});
like(sql_error($target, add($_)), qr/for another purpose/, "slot $_ is refused") for qw(of_pgoutput of_postgres physical);
is(sql($source, "$SLOTS; $CLAIMS"), 'of_pgoutput of_postgres physical', '... and stays as it was');
sql($source, 'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots');

make_slot('given', 'ddlgate');
sql($target, 'BEGIN;' . add($_) . 'ROLLBACK') for qw(given fresh);
is(sql($source, "$SLOTS; $CLAIMS"), 'given', 'a rollback drops only a slot that it made, and leaves no claim');

# The table has no key, so a change that came by both the load and the stream would show.
sql($source, 'CREATE TABLE t (n int); INSERT INTO t VALUES (1)');
sql($target, add('given', 'start => false'));
sql($source, 'INSERT INTO t VALUES (2)');
like(sql_error($source, q{SELECT ddlgate.drop_extract('ext')}), qr/"given".*release_slot/s, 'the claim keeps the extract');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
sync($target);
$target->restart;
sql($source, 'INSERT INTO t VALUES (3)');
same_ok($source, $target, 'a load on an older slot repeats nothing');
is(sql($source, "$SLOTS; SELECT name, slot_name FROM ddlgate.status"), "given\next|given", 'the source shows its reader');

new_database('other');
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
like(sql_error($target, add('given'), 'other'), qr/belongs to replicat "rep"/, q{a stopped replicat's slot is refused});

sql($target, 'CREATE DATABASE moved TEMPLATE app', 'postgres');
sql($source, 'INSERT INTO t VALUES (4)');
like(sql_error($target, q{SELECT ddlgate.start_replicat('rep')}, 'moved'), qr/release_slot/, '... to its copy too');
sql($source, q{SELECT ddlgate.release_slot('given')});
sql($target, q{SELECT ddlgate.start_replicat('rep')}, 'moved');
same_ok($source, $target, 'once released, the copy takes it over', target_db => 'moved');

sql($target, q{SELECT ddlgate.start_replicat('rep')});
like(wait_for_abend($target), qr/belongs to replicat/, 'the original may no longer read it');
sql($target, q{SELECT ddlgate.drop_replicat('rep')});
is(sql($source, "$SLOTS; $CLAIMS"), "given\ngiven", '... nor drop it');

sql($source, q{SELECT ddlgate.release_slot('given')});
like(sql_error($target, add('given'), 'other'), qr/is active for PID/, 'a slot in use is refused, claimed or not');
like(sql_error($source, q{SELECT ddlgate.release_slot('given')}), qr/no replicat has claimed/, '... and not claimed');
like(
	sql_error($source, "SET ROLE pg_monitor; SELECT ddlgate.$_"),
	qr/permission denied/, "only REPLICATION may call $_"
) for q{release_slot('given')}, q{claim_slot('given', 'ext', 'me')};

sql($target, q{SELECT ddlgate.drop_replicat('rep')}, 'moved');
is(sql($source, "$SLOTS; $CLAIMS"), q{}, 'drop_replicat drops the slot');

make_slot('given', 'ddlgate');
sql($source, 'INSERT INTO t VALUES (5)');
sql($target, 'TRUNCATE t; INSERT INTO t SELECT generate_series(1, 5)');
sql($target, add('given'));
sql($source, 'INSERT INTO t VALUES (6)');
same_ok($source, $target, 'without a load, the stream starts at the call');
sql($target, q{SELECT ddlgate.drop_replicat('rep')});

sql($target, add('fresh', q{initial_load => 'all'}), 'other');
same_ok($source, $target, 'a load makes a slot that is missing', target_db => 'other');
is(sql($source, "$SLOTS; $CLAIMS"), "fresh\nfresh", '... under the given name');
like(sql_error($source, 'DROP EXTENSION ddlgate'), qr/"fresh" is left without its extract/, 'removal names it');
sql($target, q{SELECT ddlgate.drop_replicat('rep')}, 'other');
is(sql($source, $SLOTS), q{}, '... and its replicat can still drop it');

done_testing;
