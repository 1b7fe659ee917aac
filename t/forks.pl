# A standby of the source is promoted while it is behind. It has a copy of the slot's file, as
# Patroni would give it.
use strict;
use warnings;

use DdlGate;
use DdlGate::Standby        qw(new_standby);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $source = new_server('source', conf => 'wal_keep_size = 1GB');
my $target = new_server('target');
my $ROWS   = 'SELECT count(*), sum(id) FROM t';
my $LACKS  = qr{lacks what the replicat has applied between \w+/\w+ and \w+/\w+};
my $count  = 0;

sub fill
{
	my ($node, $first) = @_;

	return sql($node, join q{}, map { "INSERT INTO t VALUES ($_);" } $first .. $first + 19);
}

sub write_filler
{
	my ($node) = @_;

	return sql($node, q{SELECT pg_logical_emit_message(true, 'filler', repeat('x', 200000))});
}

sub copy_slot
{
	my ($from, $to) = @_;

	sql($from, 'SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn) FROM pg_replication_slots
		WHERE plugin IS NOT NULL; CHECKPOINT');
	return system_or_bail('cp', '-a', glob($from->data_dir . '/pg_replslot/ddlgate*'), $to->data_dir . '/pg_replslot');
}

sub pause
{
	my ($node) = @_;

	sync($target);
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	return wait_until($node, 'SELECT NOT active FROM pg_replication_slots WHERE plugin IS NOT NULL');
}

# A stopped standby that has all of its primary's WAL and its slot, and will get no more.
sub frozen_standby
{
	my ($primary) = @_;
	my $standby   = new_standby($primary, slot => 'standby' . ++$count, port => 7000 + $count);
	my $end       = sql($primary, 'SELECT pg_current_wal_lsn()');

	wait_until($standby, "SELECT pg_last_wal_replay_lsn() >= '$end'");
	$standby->stop;
	$standby->append_conf('postgresql.auto.conf', q{primary_conninfo = ''});

	# The slot needs WAL from before the base backup.
	system_or_bail('cp', '-an', glob($primary->data_dir . '/pg_wal/0*'), $standby->data_dir . '/pg_wal');
	copy_slot($primary, $standby);
	return $standby;
}

sub promoted
{
	my ($standby) = @_;

	$standby->start;
	$standby->promote;
	return $standby;
}

sub follow
{
	my ($node) = @_;

	return sql($target,
		sprintf q{SELECT ddlgate.alter_replicat('rep', %s); SELECT ddlgate.start_replicat('rep')},
		quote_literal(conninfo($node)));
}

sub goes_on
{
	my ($node, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	follow($node);
	pause($node);
	return is(sql($target, $ROWS), sql($node, $ROWS), $name);
}

sub abends
{
	my ($node, $pattern, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	follow($node);
	return like(wait_for_abend($target), $pattern, $name);
}

replicate($source, $target);
sql($source, 'CREATE TABLE t (id int PRIMARY KEY)');
fill($source, 0);
pause($source);
my $behind = frozen_standby($source);
fill($source, 100);
goes_on($source, 'the target gets ahead of one standby');

my ($first, $twin, $overtaken) = map { frozen_standby($source) } 1 .. 3;
write_filler($source);
goes_on($source, 'and has only idle progress beyond three others');
copy_slot($source, $overtaken);

fill(promoted($behind), 200);
write_filler($behind) for 1, 2;
abends($behind, qr/$LACKS.*another timeline/s, 'a standby that lacks applied transactions');
$behind->stop;

fill(promoted($overtaken), 300);
write_filler($overtaken) for 1, 2;
abends($overtaken, qr/past the replicat's position/, 'a slot that lies past the fork would skip its new work');
$overtaken->stop;

fill(promoted($first), 400);
write_filler($first) for 1, 2;
goes_on($first, 'a fork that lost only idle progress, with new work in its place');

abends($source, qr/$LACKS.*another timeline/s, 'the old primary lacks that work');
fill(promoted($twin), 500);
write_filler($twin) for 1 .. 3;
abends($twin, $LACKS, 'and so does a standby that gave its own timeline the same number');

my $next = promoted(frozen_standby($first));
fill($next, 600);
goes_on($next, 'a second failover');

done_testing;
