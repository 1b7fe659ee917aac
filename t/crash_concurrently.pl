# A CONCURRENTLY command commits several times, so a crash can leave it half done on either side.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

replicate($source, $target);
sql($source, <<'SQL');
CREATE TABLE items (id int PRIMARY KEY, label text);
INSERT INTO items SELECT n, n FROM generate_series(1, 1000) n;
CREATE TABLE events (day int) PARTITION BY RANGE (day);
CREATE TABLE old_events PARTITION OF events FOR VALUES FROM (0) TO (10);
SQL
sync($target);

# A prepared transaction holds its locks through a crash. Each command waits for them, after its
# first commit.
sub hold_up
{
	my ($node) = @_;

	return sql($node, q{BEGIN; LOCK items, events IN ROW EXCLUSIVE MODE; PREPARE TRANSACTION 'hold'});
}

sub crash_when_half_done
{
	my ($node) = @_;

	wait_until($node, <<~'SQL');
		SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)
		   AND EXISTS (SELECT FROM pg_index WHERE NOT indisvalid
		               UNION ALL SELECT FROM pg_inherits WHERE inhdetachpending)
		SQL

	# Flush the first commit, which may have been asynchronous.
	sql($node, 'CHECKPOINT');
	$node->stop('immediate');
	$node->start;
	return sql($node, q{ROLLBACK PREPARED 'hold'});
}

my $INDEXES = q{SELECT indexrelid::regclass::text, indisvalid FROM pg_index
	WHERE indrelid = 'items'::regclass ORDER BY 1};

for my $command (
	'CREATE INDEX CONCURRENTLY by_label ON items (label)',
	'CREATE INDEX CONCURRENTLY ON items (lower(label))',
	'DROP INDEX CONCURRENTLY by_label',
	'ALTER TABLE events DETACH PARTITION old_events CONCURRENTLY')
{
	hold_up($target);
	sql($source, "$command; UPDATE items SET label = label || '.' WHERE id = 1");
	crash_when_half_done($target);
	same_ok($source, $target, "the target crashes in $command");
	is(sql($target, $INDEXES), sql($source, $INDEXES), 'and keeps no invalid index');
}

hold_up($source);
my $builder = $source->background_psql('app', on_error_stop => 0);
$builder->query_until(qr/begun/, "\\echo begun\nCREATE INDEX CONCURRENTLY late ON items (label);\n");
crash_when_half_done($source);
$builder->{run}->kill_kill;

same_ok($source, $target, 'the source crashes in CREATE INDEX CONCURRENTLY');
is(sql($target, q{SELECT to_regclass('late')}), '', 'its invalid index stays there');
sql($source, 'REINDEX INDEX late');
same_ok($source, $target, 'until it is repaired');

done_testing;
