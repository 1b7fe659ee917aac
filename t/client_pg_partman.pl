# pg_partman partitions a table, and its upkeep adds, fills and retires partitions.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');
my $PARTITIONS = q{SELECT count(*) FROM pg_inherits WHERE inhparent = 'readings'::regclass};

replicate($source, $target);

# What pg_partman 4 calls native partitioning, 5 calls range partitioning.
sql($source, <<'SQL');
CREATE SCHEMA partman;
CREATE EXTENSION pg_partman SCHEMA partman;
CREATE TABLE readings (id bigint PRIMARY KEY, value float8 DEFAULT random()) PARTITION BY RANGE (id);
SELECT partman.create_parent('public.readings', 'id', p_interval => '100', p_premake => 2,
	p_type => CASE WHEN extversion < '5' THEN 'native' ELSE 'range' END)
FROM pg_extension WHERE extname = 'pg_partman';
INSERT INTO readings SELECT generate_series(0, 250);
SQL
same_ok($source, $target, 'a new partition set');

my $before = sql($target, $PARTITIONS);
sql($source, 'CALL partman.run_maintenance_proc(); INSERT INTO readings SELECT generate_series(251, 450)');
same_ok($source, $target, 'upkeep');
cmp_ok(sql($target, $PARTITIONS), '>', $before, 'has added partitions');

sql($source, <<'SQL');
INSERT INTO readings SELECT generate_series(900, 1050);
SELECT partman.partition_data_id('public.readings', p_batch_count => 5);
SQL
same_ok($source, $target, 'rows moved out of the default partition');
is(sql($target, 'SELECT count(*) FROM readings_default'), 0, 'have left it on the target');

sql($source, <<'SQL');
UPDATE partman.part_config SET retention = '800', retention_keep_table = false;
SELECT partman.run_maintenance();
SQL
same_ok($source, $target, 'retention');
is(sql($target, q{SELECT to_regclass('readings_p0')}), '', 'has dropped the oldest partition');
is(sql($target, 'SELECT retention FROM partman.part_config'), 800, 'the configuration follows too');

done_testing;
