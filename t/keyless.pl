# A large transaction on a table with no key reads the table a few times, not once for each row.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new;
my $ROWS = 10_000;
my $FILL = "INSERT INTO t SELECT n / 2, n / 2 % 2, ARRAY[n / 2], n / 2 * 1.5 FROM generate_series(1, $ROWS) n";

$pair->both('CREATE TABLE t (id int, flag int, list int[], amount numeric)');
$pair->source($FILL);

sub rows_read
{
	return $pair->rows(q{SELECT seq_tup_read + coalesce(idx_tup_fetch, 0) FROM pg_stat_user_tables WHERE relname = 't'});
}

# The target's rows are put in a random order first.
sub reads_few
{
	my ($script, $name) = @_;

	$pair->rows('WITH gone AS (DELETE FROM t RETURNING *) INSERT INTO t SELECT * FROM gone ORDER BY random(); VACUUM FULL t');
	my $before = rows_read();
	$pair->source("BEGIN; $script; COMMIT");
	cmp_ok(rows_read() - $before, '<', 30 * $ROWS, "$name: few rows are read");
	return $pair->agree('t', "$name: the rows agree");
}

reads_few('UPDATE t SET amount = amount + 1; UPDATE t SET amount = -amount', 'each row twice');
reads_few("UPDATE t SET flag = 1 - flag; $FILL; DELETE FROM t WHERE id % 3 > 0", 'rows that it inserts itself');
$pair->target('CREATE INDEX ON t (flag)');
reads_few('UPDATE t SET id = id + 1', 'an index that tells little');

done_testing;
