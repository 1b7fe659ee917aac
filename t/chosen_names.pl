# Names that the server picks do not depend on the order of the target's OIDs, which a load changes.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target, $last) = map { new_server($_) } qw(source target last);

# A load makes each pair in the order of its names, which is the other one.
sql($source, <<'SQL');
CREATE TABLE model (id int NOT NULL, a int, b int, c text, d int);
CREATE UNIQUE INDEX z1 ON model (id);
CREATE INDEX y1 ON model (id);
CREATE INDEX z2 ON model (a DESC);
CREATE INDEX y2 ON model (a);
CREATE INDEX z3 ON model (b) WHERE b > 1;
CREATE INDEX y3 ON model (b) WHERE b > 2;
CREATE INDEX x3 ON model (b) WHERE b > 0;
CREATE INDEX z4 ON model (c text_pattern_ops);
CREATE INDEX y4 ON model (c);
CREATE INDEX z5 ON model (d);
CREATE INDEX y5 ON model (d);
COMMENT ON INDEX z5 IS 'told apart by this alone';
ALTER TABLE model ADD CONSTRAINT z6 UNIQUE (a) DEFERRABLE;
ALTER TABLE model ADD CONSTRAINT y6 UNIQUE (a);
CREATE STATISTICS z7 (ndistinct) ON a, b FROM model;
CREATE STATISTICS y7 (mcv) ON a, b FROM model;

CREATE TABLE parent (id int PRIMARY KEY, a int, b int) PARTITION BY LIST (id);
CREATE INDEX z8 ON parent (a);
CREATE INDEX y8 ON parent (a);
CREATE INDEX z9 ON parent (b DESC);
CREATE INDEX y9 ON parent (b);
CREATE TABLE referring (id int);
ALTER TABLE referring ADD CONSTRAINT z10 FOREIGN KEY (id) REFERENCES parent ON DELETE CASCADE;
ALTER TABLE referring ADD CONSTRAINT y10 FOREIGN KEY (id) REFERENCES parent;

-- From version 18, the copy is loaded first and has the name of the original's NOT NULL.
CREATE TABLE original (id int NOT NULL);
CREATE TABLE imitation (LIKE original);
CREATE TABLE renamed (id int NOT NULL);
ALTER TABLE renamed RENAME TO earlier;
CREATE TABLE renamed (id int NOT NULL);
SQL
replicate(
	$source, $target,
	initial_load => 'all',
	replicat     => "DDL INCLUDE ALL\nMAP public.away, TARGET public.other;\nMAP *.*, TARGET *.*;");
sync($target);
replicate(
	$target, $last,
	initial_load => 'all',
	extract      => "DDL INCLUDE ALL\nDDLOPTIONS GETREPLICATES\nGETREPLICATES\nTABLE *.*;");
sync($last);

# pg_dump leaves out derived constraints.
my $constraints = <<'SQL';
SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE connamespace = 'public'::regnamespace ORDER BY 1, 2
SQL

sub names_agree
{
	my ($script, $name) = @_;

	sql($source, $script);
	for my $node ($target, $last)
	{
		same_ok($source, $node, "$name: " . $node->name);
		is(sql($node, $constraints), sql($source, $constraints), 'and so do its constraints');
	}
	return;
}

names_agree('CREATE TABLE copy (LIKE model INCLUDING ALL)', 'LIKE');
names_agree(<<'SQL', 'PARTITION OF and ATTACH');
CREATE TABLE one PARTITION OF parent FOR VALUES IN (1) PARTITION BY LIST (id);
CREATE TABLE one_below PARTITION OF one DEFAULT;
CREATE TABLE two (LIKE parent);
ALTER TABLE parent ATTACH PARTITION two FOR VALUES IN (2);
SQL
names_agree('ALTER TABLE parent ALTER a TYPE bigint, ALTER b TYPE bigint', 'ALTER COLUMN TYPE');
names_agree(<<'SQL', 'a gap in the numbers, left by what only the source has');
SET ddlgate.capture = off;
CREATE SEQUENCE gap_b_idx1;
CREATE TABLE gap_x (id int CONSTRAINT gap_id_not_null CHECK (true));
RESET ddlgate.capture;
CREATE TABLE gap (LIKE model INCLUDING ALL);
SET ddlgate.capture = off;
DROP SEQUENCE gap_b_idx1;
DROP TABLE gap_x;
SQL

names_agree(<<'SQL', 'a number that was chosen under quote_all_identifiers');
SET quote_all_identifiers = on;
SET ddlgate.capture = off;
CREATE SEQUENCE quoted_id_idx;
RESET ddlgate.capture;
CREATE TABLE quoted (id int);
CREATE INDEX ON quoted (id);
SET ddlgate.capture = off;
DROP SEQUENCE quoted_id_idx;
SQL

# The name is free on the target, as if another transaction had dropped its holder meanwhile.
names_agree(<<'SQL', "a domain's constraints");
SET ddlgate.capture = off;
CREATE TABLE passing (CONSTRAINT amount_check CHECK (true));
RESET ddlgate.capture;
CREATE DOMAIN amount AS int CHECK (VALUE > 0);
ALTER DOMAIN amount ADD CHECK (VALUE < 9);
SET ddlgate.capture = off;
DROP TABLE passing;
SQL

# The drop of a domain's check does not wait for a transaction that has added others.
my $slow = $source->background_psql('app');
$slow->query_safe('BEGIN; ALTER DOMAIN amount ADD CHECK (VALUE <> 5); ALTER DOMAIN amount ADD CHECK (VALUE <> 3)');
sql($source, "SET lock_timeout = '10 s'; ALTER DOMAIN amount DROP CONSTRAINT amount_check1");
$slow->query_safe('COMMIT');
names_agree('SELECT', "a domain's new checks, overtaken by a drop");
$slow->quit;

# Which of the parent's two equal indexes adopts the partition's one goes by their OIDs.
names_agree(<<'SQL', 'ATTACH of an index that fits two');
CREATE TABLE three (LIKE parent);
CREATE INDEX own ON three (a);
ALTER TABLE parent ATTACH PARTITION three FOR VALUES IN (3);
SQL

sql($source, <<'SQL');
CREATE TABLE away (LIKE model INCLUDING ALL);
DROP INDEX away_a_idx, away_b_idx1;
DROP INDEX CONCURRENTLY away_c_idx;
ALTER TABLE away DROP CONSTRAINT away_a_key;
DROP STATISTICS away_a_b_stat;
SQL
sync($target);
my $remaining = <<'SQL';
SELECT regexp_replace(pg_get_indexdef(indexrelid), '.* USING ', ''), indimmediate FROM pg_index
WHERE indrelid = '?'::regclass
UNION ALL SELECT stxkind::text, true FROM pg_statistic_ext WHERE stxrelid = '?'::regclass ORDER BY 1, 2
SQL
is( sql($target, $remaining =~ s/[?]/other/gr),
	sql($source, $remaining =~ s/[?]/away/gr),
	'mapping finds the right one of two that have one shape');

# The server numbers a constraint whose name another table of the schema uses.
my @kinds = qw(born_n_check born_n_fkey grown_n_check grown_n_fkey grown_n_not_null twig_n_check small_check);
sql($target, 'SET ddlgate.capture = off; CREATE TABLE namesake (' . join(', ', map { "CONSTRAINT $_ CHECK (true)" } @kinds) . ')');
sql($source, <<'SQL');
CREATE TABLE born (id int PRIMARY KEY, n int CHECK (n > 0) REFERENCES born);
CREATE TABLE grown (n int) PARTITION BY RANGE (n);
CREATE TABLE twig PARTITION OF grown FOR VALUES FROM (0) TO (9);
ALTER TABLE grown ADD CHECK (n > 1), ADD FOREIGN KEY (n) REFERENCES born, ALTER n SET NOT NULL;
ALTER TABLE grown ADD CHECK (n > 2);
ALTER TABLE twig ADD CHECK (n > 3);
CREATE DOMAIN small AS int CHECK (VALUE < 9);
SQL
sync($target);
sync($last);
my $plain = <<'SQL';
SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
WHERE conname ~ '^(born|grown|twig|small)_' AND conrelid::regclass::text <> 'namesake' ORDER BY 1, 2
SQL
is(sql($target, $plain), sql($source, $plain), "constraints keep plain names that the target's own table also uses");
is(sql($last, $plain), sql($source, $plain), 'down a cascade too');

my $bounded = <<'SQL';
SET ddlgate.capture = off;
CREATE TABLE bounded (id int, CHECK (satisfies_hash_partition('%d'::oid, 2, 0, id)),
	CHECK (satisfies_hash_partition('%d'::oid, 2, 1, id)));
SQL
sql($source, sprintf $bounded, 1, 2);
sql($target, sprintf $bounded, 2, 1);
sql($source, 'CREATE TABLE bounded_too (LIKE bounded INCLUDING CONSTRAINTS)');
sync($target);
like(sql($target, <<~'SQL'), qr/2, 0, id/, "copied hash bounds keep their names, whatever their parents' OIDs");
	SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'bounded_too'::regclass AND conname = 'bounded_id_check'
	SQL

done_testing();
