# Either end comes back from a copy, or the slot is moved. The replicat goes on if nothing that
# matters is missing, and otherwise abends for good.
use strict;
use warnings;

use DdlGate;
use File::Path              qw(remove_tree);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $source = new_server('source', conf => 'autovacuum = off');
my $target = new_server('target');
my $ROWS   = 'SELECT count(*), sum(id) FROM t';
my $APPLIED = 'SELECT released FROM ddlgate.saved_position';
my $LSN    = qr{\w+/\w+};

sub stop_replicat
{
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	return wait_until($source, 'SELECT NOT active FROM pg_replication_slots');
}

sub start_replicat { return sql($target, q{SELECT ddlgate.start_replicat('rep')}) }

sub abends
{
	my ($pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	start_replicat();
	return like(wait_for_abend($target), $pattern, $name);
}

sub goes_on
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	start_replicat();
	sync($target);
	return is(sql($target, $ROWS), sql($source, $ROWS), $name);
}

sub cold_copy
{
	my ($node, $name) = @_;

	$node->stop;
	system_or_bail('cp', '-a', $node->data_dir, $node->backup_dir . "/$name");
	return $node->start;
}

sub restore
{
	my ($node, $name) = @_;

	$node->stop;
	remove_tree($node->data_dir);
	system_or_bail('cp', '-a', $node->backup_dir . "/$name", $node->data_dir);
	return $node->start;
}

sub fill
{
	my ($first, $count, $table) = @_;

	$table //= 't';
	return sql($source, join q{}, map { "INSERT INTO $table VALUES ($_);" } $first .. $first + $count - 1);
}

sub write_filler { return sql($source, q{SELECT pg_logical_emit_message(true, 'filler', repeat('x', 200000))}) }

sql($_, 'CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE unmapped (id int)') for $source, $target;
replicate($source, $target, extract => 'TABLE *.*;', replicat => 'MAP public.t, TARGET public.t;');
my $slot = sql($source, 'SELECT slot_name FROM pg_replication_slots');

fill(1, 5);
sync($target);
stop_replicat();
cold_copy($source, 'early');
fill(100, 20);
goes_on('a restart of the source is no restore');
stop_replicat();
cold_copy($source, 'whole');

restore($source, 'early');
abends(qr/WAL ends before the replicat's position $LSN.*ends at $LSN/s, 'a restored source');

# The same work again has the same transaction ids, and most likely the same positions.
fill(200, 40);
abends(qr/lacks what the replicat has applied between $LSN and $LSN/, 'even once it has written past that');
$target->restart;
abends(qr/lacks what the replicat has applied/, 'and after a restart of the target');
sql($source, sprintf "SELECT pg_replication_slot_advance('$slot', '%s')", sql($target, $APPLIED));
abends(qr/lacks what the replicat has applied/, 'or once the slot has been advanced to its position');
is(sql($target, 'SELECT max(id) FROM t'), 119, 'nothing of the other history was applied');

restore($source, 'whole');
fill(300, 5);
goes_on('the right history is taken again');

stop_replicat();
cold_copy($source, 'idle');
fill(1, 20, 'unmapped');
write_filler();
goes_on('work that the rules leave out');
stop_replicat();
restore($source, 'idle');
fill(400, 1);
sql($source, "SELECT pg_drop_replication_slot('$slot')");
sql($source, "SELECT pg_create_logical_replication_slot('$slot', 'ddlgate')");
write_filler() for 1, 2;
abends(qr/has released commits between $LSN and $LSN/, 'a slot made anew in its place is a gap');
restore($source, 'idle');
fill(400, 50);
write_filler() for 1, 2;
goes_on('but that work may be lost, and what has taken its place in the WAL arrives');

# A crash takes the slot back to where it was last saved.
fill(1, 5, 'unmapped');
sync($target);
stop_replicat();
sql($target, q{SELECT ddlgate.set_params('rep', 'MAP *.*, TARGET *.*;')});
$source->stop('immediate');
$source->start;
fill(6, 1, 'unmapped');
goes_on('a crash of the source is no restore');
is(sql($target, 'TABLE unmapped'), 6, 'and what was passed over is not judged again by new rules');

# Two equal inserts into two restored copies commit at the same position.
stop_replicat();
cold_copy($source, 'unskipped');
restore($source, 'unskipped');
sql($target, 'INSERT INTO t VALUES (450)');
fill(450, 1);
abends(qr/duplicate key/, 'a transaction fails');
$source->stop;
sql($target, q{DELETE FROM t WHERE id = 450; SELECT ddlgate.skip_transaction('rep'); SELECT ddlgate.stop_replicat('rep')});
restore($source, 'unskipped');
fill(451, 1);
goes_on('its skip does not hit what a restored source has in its place');

stop_replicat();
cold_copy($target, 'early');
fill(500, 5);
restore($target, 'early');
goes_on('a restored target whose slot has not moved');
stop_replicat();
cold_copy($target, 'whole');
restore($target, 'early');
abends(qr/slot "$slot" is at $LSN, past the replicat's position $LSN.*target was restored/s,
	'a restored target whose slot has');
restore($target, 'whole');

fill(600, 1);
sql($source, "SELECT pg_replication_slot_advance('$slot', pg_current_wal_lsn())");
$target->stop('immediate');
$target->start;
abends(qr/past the replicat's position/, 'a slot that was advanced over one row, while the target crashed');

sql($target, q{SELECT ddlgate.drop_replicat('rep')});
my $address = quote_literal(conninfo($source));
sql($target, "SELECT ddlgate.add_replicat('rep', $address, 'ext', initial_load => 'none', start => false)");
$slot = sql($source, 'SELECT slot_name FROM pg_replication_slots');
fill(700, 1);
sql($source, "SELECT pg_drop_replication_slot('$slot')");
sql($source, "SELECT pg_create_logical_replication_slot('$slot', 'ddlgate')");
$target->restart;
abends(qr/past the replicat's position/, 'a slot that was made anew before the replicat ever ran');

my $other = new_server('other');
$other->stop;
system_or_bail('cp', $source->data_dir . '/ddlgate.key', $other->data_dir);
$other->start;
sql($other, q{SELECT ddlgate.add_extract('ext', 'TABLE *.*;')});
sql($other, "SELECT pg_create_logical_replication_slot('$slot', 'ddlgate')");
sql($target, sprintf q{SELECT ddlgate.alter_replicat('rep', %s)}, quote_literal(conninfo($other)));
abends(qr/another database system/, 'another server with the same key and slot name');

done_testing;
