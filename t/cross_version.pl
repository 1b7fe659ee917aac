# Replication between two major versions, in both directions.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

plan skip_all => 'needs two versions, as in "scripts/test 15 18"' if !$ENV{DDLGATE_OTHER_PG};

my $older = new_server('older', other_version => 1);
my $newer = new_server('newer');

my $MIGRATION = <<'SQL';
ALTER TABLE shop.products ADD COLUMN code uuid DEFAULT gen_random_uuid();
ALTER TABLE shop.products ADD COLUMN listed timestamptz DEFAULT now();
ALTER TYPE shop.state ADD VALUE 'sent';
UPDATE shop.orders SET state = 'sent', placed = placed + 200 WHERE id % 10 = 0;
CREATE TABLE shop.best AS SELECT id, name, tags, interval '1 day' AS lead FROM shop.products LIMIT 5;
CREATE INDEX CONCURRENTLY ON shop.best (name);
DELETE FROM shop.audit WHERE product LIKE '%1';
REFRESH MATERIALIZED VIEW shop.sales;
SQL

sql($older, 'CREATE ROLE clerk');
sql($older, slurp_file('t/clients/shop.sql'));
replicate($older, $newer, initial_load => 'all');
same_ok($older, $newer, 'older to newer: the initial load');
sql($older, $MIGRATION);
same_ok($older, $newer, 'older to newer: a migration');

my %back = (source_db => 'back', target_db => 'back');
for my $node ($older, $newer)
{
	sql($node, 'CREATE DATABASE back');
	sql($node, 'CREATE EXTENSION ddlgate', 'back');
}
replicate($newer, $older, %back);
sql($newer, slurp_file('t/clients/shop.sql') . $MIGRATION, 'back');
same_ok($newer, $older, 'newer to older: what both versions have', %back);

my %introduced_in = (
	16 => 'ALTER TABLE shop.best ALTER tags SET STORAGE DEFAULT',
	17 => 'ALTER TABLE shop.products ALTER gross SET EXPRESSION AS (net * 1.25)',
	18 => 'ALTER TABLE shop.best ADD twice int GENERATED ALWAYS AS (id * 2) VIRTUAL');
my $too_new = $introduced_in{ $newer->pg_version->major };

sql($newer, "DELETE FROM shop.best; $too_new; DELETE FROM shop.audit", 'back');
like(wait_for_abend($older, 'rep', 'back'), qr/\Q$too_new\E/, 'a newer statement abends, and is named');
is( sql($older, 'SELECT EXISTS (TABLE shop.best), EXISTS (TABLE shop.audit)', 'back'),
	'f|t', 'what came before it is applied, and nothing after it');

sql($older, q{SELECT ddlgate.skip_ddl('rep')}, 'back');
sync($older, 'rep', 'back');
is(sql($older, 'SELECT count(*) FROM shop.audit', 'back'), 0, 'skip_ddl goes on past it');

done_testing;
