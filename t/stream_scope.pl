# Which rows are sent while rules and names change under a running stream.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub prepare
{
	my ($name, $script) = @_;

	sql($source, "BEGIN; $script; PREPARE TRANSACTION '$name'");
	return;
}

replicate($source, $target);
sql($source, <<'SQL');
CREATE TABLE counted (id int PRIMARY KEY);
INSERT INTO counted VALUES (1);
CREATE SCHEMA late;
CREATE TABLE late.parent (a int PRIMARY KEY) PARTITION BY RANGE (a);
CREATE TABLE late.leaf PARTITION OF late.parent DEFAULT;
SQL

# The rules change under a transaction, which then commits among later ones.
sql($source, 'CREATE TABLE dropped_out (a int PRIMARY KEY)');
prepare('old_rules', 'INSERT INTO dropped_out VALUES (1)');
sql($source, <<'SQL');
SELECT ddlgate.add_param('ext', 'TABLEEXCLUDE public.dropped_out');
INSERT INTO dropped_out VALUES (2);
COMMIT PREPARED 'old_rules';
INSERT INTO dropped_out VALUES (3);
SQL
sync($target);
is(sql($target, 'TABLE dropped_out'), 1, 'a transaction keeps the rules that it began with');

sql($target, q{SELECT ddlgate.add_param('rep', 'MAPEXCLUDE public.counted')});
sql($source, 'INSERT INTO counted VALUES (-1)');
sync($target);
is(sql($target, 'SELECT min(id) FROM counted'), 1, "a replicat's new rules hold at once");

sql($source, <<'SQL');
SELECT ddlgate.set_params('ext', 'TABLE late.parent;');
INSERT INTO late.leaf VALUES (4);
ALTER TABLE late.parent RENAME TO elsewhere;
INSERT INTO late.leaf VALUES (5);
SQL
sync($target);
is(sql($target, 'SELECT max(a) FROM late.leaf'), 4, 'a partition leaves scope with its parent');

my $end = sql($source, 'INSERT INTO counted VALUES (5); SELECT pg_current_wal_insert_lsn()');
eventually_is($source, "SELECT least(confirmed_flush_lsn, '$end') FROM pg_replication_slots",
	$end, 'a stream with nothing to send still advances its slot');

done_testing;
