# TRUNCATE empties what it emptied on the source, and nothing else.
use strict;
use warnings;

use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new;

$pair->both(<<~'SQL');
	CREATE ROLE keeper;
	CREATE TABLE hive (id serial PRIMARY KEY);
	CREATE TABLE bee (id serial, hive int REFERENCES hive);
	ALTER TABLE bee OWNER TO keeper;
	CREATE TABLE animal (n int);
	CREATE TABLE cat () INHERITS (animal);
	SQL
$pair->source(<<~'SQL');
	INSERT INTO hive SELECT FROM generate_series(1, 9);
	INSERT INTO bee (hive) TABLE hive;
	SQL
$pair->rows('SELECT');
$pair->source(<<~'SQL');
	BEGIN;
	INSERT INTO hive DEFAULT VALUES;
	TRUNCATE hive RESTART IDENTITY CASCADE;
	INSERT INTO hive DEFAULT VALUES;
	INSERT INTO animal VALUES (1);
	INSERT INTO cat VALUES (2);
	TRUNCATE ONLY animal;
	COMMIT;
	SQL
$pair->agree('(TABLE hive UNION ALL SELECT id FROM bee)', 'CASCADE, between rows, over two owners');
$pair->target_is('SELECT last_value FROM bee_id_seq', '1', 'RESTART IDENTITY');
$pair->agree('animal', 'ONLY');
$pair->target_is('SELECT truncates FROM ddlgate.stats', '3', 'each table is counted');

$pair->target('CREATE TABLE visit (hive int REFERENCES hive); INSERT INTO visit VALUES (1)');
$pair->abends(
	'TRUNCATE hive CASCADE',
	qr/public.visit has rows and refers/,
	'a table of the target\'s own is not emptied with them');
$pair->resume('DELETE FROM visit');
$pair->target_is('SELECT count(*) FROM hive', '0', 'but is no obstacle when it is empty');

my $partitioned = <<~'SQL';
	CREATE TABLE NAME (id int PRIMARY KEY) PARTITION BY RANGE (id);
	CREATE TABLE NAME_low PARTITION OF NAME FOR VALUES FROM (0) TO (10);
	CREATE TABLE NAME_high PARTITION OF NAME DEFAULT;
	SQL
$pair->source(($partitioned =~ s/NAME/merged/gr) . 'CREATE TABLE split (id int PRIMARY KEY)');
$pair->target(($partitioned =~ s/NAME/split/gr) . 'CREATE TABLE merged (id int PRIMARY KEY)');
$pair->source(<<~'SQL');
	INSERT INTO merged VALUES (1), (11);
	INSERT INTO split VALUES (1), (11);
	TRUNCATE merged, split;
	INSERT INTO merged VALUES (2), (12);
	SQL
$pair->agree('(TABLE merged UNION ALL TABLE split)', 'tables that are partitioned on one side');
$pair->abends(
	'TRUNCATE merged_low',
	qr/merged_low cannot be truncated alone/,
	'one partition does not take the rows of the others with it');
$pair->rules('IGNORETRUNCATES');
$pair->resume;
$pair->target_is('TABLE merged ORDER BY 1', '2 12', 'IGNORETRUNCATES');

done_testing();
