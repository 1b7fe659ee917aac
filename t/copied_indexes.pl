# A statement that copies or adopts indexes ends with the source's, though the target had others.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $middle, $target) = map { new_server($_) } qw(source middle target);

replicate($middle, $target, extract => "DDL INCLUDE ALL\nDDLOPTIONS GETREPLICATES\nGETREPLICATES\nTABLE *.*;");
replicate($source, $middle);

sub all_same_ok
{
	my ($name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	same_ok($source, $middle, $name);
	return same_ok($source, $target, "$name, in a cascade");
}

sub leave_invalid
{
	my ($index) = @_;

	return like(sql_error($source, "CREATE INDEX CONCURRENTLY $index ((1 / n))"), qr/division by zero/, "$index fails");
}

sql($source, <<'SQL');
CREATE TABLE model (id int PRIMARY KEY, n int UNIQUE, note text);
CREATE INDEX noted ON model (n) WHERE id > 0;
COMMENT ON INDEX noted IS 'it''s partial';
INSERT INTO model VALUES (1, 0);
SQL
leave_invalid('broken ON model');
sql($source, <<'SQL');
CREATE TABLE copy (LIKE model INCLUDING ALL, UNIQUE (note));
DROP INDEX broken;
SQL
is(sql($source, q{SELECT count(*) FROM pg_index WHERE indrelid = 'copy'::regclass AND indisvalid}),
	5, 'the copy of an invalid index is valid');
all_same_ok('LIKE a table with an invalid index');

my $other = $source->background_psql('app');
$other->query_safe('BEGIN; CREATE TABLE early (LIKE model INCLUDING INDEXES)');
sql($source, 'CREATE INDEX ON model (n) WHERE id < 0');
$other->query_safe('COMMIT');
all_same_ok('LIKE a table that gets an index before the commit');

sql($source, <<'SQL');
CREATE TABLE top (id int, n int) PARTITION BY LIST (id);
CREATE TABLE leaf PARTITION OF top FOR VALUES IN (1);
CREATE TABLE branch (id int, n int) PARTITION BY LIST (id);
CREATE TABLE twig PARTITION OF branch FOR VALUES IN (2);
CREATE TABLE loose (id int, n int);
CREATE TABLE solo (id int, n int) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF solo FOR VALUES IN (4);
INSERT INTO top VALUES (1, 0);
INSERT INTO branch VALUES (2, 0);
INSERT INTO loose VALUES (3, 0);
INSERT INTO solo VALUES (4, 0);
SQL
leave_invalid("of_$_ ON $_") for qw(leaf twig loose part);
sql($source, join q{}, (map { "UPDATE $_ SET n = 1;" } qw(top branch loose solo)), <<'SQL');
CREATE INDEX ON top ((1 / n));
ALTER TABLE top ATTACH PARTITION branch FOR VALUES IN (2);
ALTER TABLE top ATTACH PARTITION loose FOR VALUES IN (3);
CREATE TABLE late PARTITION OF top FOR VALUES IN (5);
CREATE INDEX of_solo ON ONLY solo ((1 / n));
ALTER INDEX of_solo ATTACH PARTITION of_part;
REINDEX TABLE top;
REINDEX TABLE part;
SQL
all_same_ok('partitioned indexes that adopt invalid ones');

sql($source, 'CREATE TABLE spare (id int, n int); CREATE INDEX half_dropped ON spare ((1 / n))');
$other->query_safe('BEGIN; TABLE spare');
like(sql_error($source, q{SET lock_timeout = '10ms'; DROP INDEX CONCURRENTLY half_dropped}), qr/lock timeout/, 'a drop fails');
$other->quit;
sql($source, 'ALTER TABLE top ATTACH PARTITION spare FOR VALUES IN (6); DROP INDEX half_dropped');
all_same_ok('ATTACH passes over an index whose drop failed');

# A concurrent rebuild is not replicated, and puts its index last in the order of OIDs.
sql($source, <<'SQL');
CREATE TABLE sale (id int, n int, UNIQUE (id)) PARTITION BY LIST (id);
CREATE INDEX ON sale (n);
CREATE TABLE sale_1 (id int CONSTRAINT first_key UNIQUE, n int);
ALTER TABLE sale_1 ADD CONSTRAINT second_key UNIQUE (id);
CREATE INDEX first ON sale_1 (n);
CREATE INDEX second ON sale_1 (n DESC);
CREATE INDEX third ON sale_1 (n);
REINDEX INDEX CONCURRENTLY first;
REINDEX INDEX CONCURRENTLY first_key;
ALTER TABLE sale ATTACH PARTITION sale_1 FOR VALUES IN (1);
CREATE INDEX ON sale (n);
DROP INDEX first;
ALTER TABLE sale_1 DROP CONSTRAINT first_key;
SQL
all_same_ok('the same one of equal indexes is attached');

# The partitioned indexes cannot see those that the first transaction makes.
sql($source, <<'SQL');
CREATE TABLE tree (gone int, id int, n int) PARTITION BY LIST (id);
ALTER TABLE tree DROP gone;
CREATE TABLE shoot PARTITION OF tree FOR VALUES IN (1);
CREATE TABLE bough PARTITION OF tree FOR VALUES IN (2) PARTITION BY LIST (id);
CREATE TABLE sprig PARTITION OF bough DEFAULT;
INSERT INTO tree VALUES (1, 1), (2, 2);
SQL
my ($earlier, $later) = map { $source->background_psql('app') } 1, 2;
$earlier->query_safe(
	'BEGIN; CREATE INDEX own_shoot ON shoot (n); CREATE INDEX own_sprig ON sprig (id); CREATE INDEX own_bough ON bough (id)');
$later->query_safe('BEGIN; CREATE INDEX ON tree (n); CREATE INDEX ON tree (id)');
$_->query_safe('COMMIT') for $earlier, $later;
$_->quit for $earlier, $later;
all_same_ok('an index that committed meanwhile is not adopted');
sql($source, 'DROP INDEX own_shoot, own_bough');
all_same_ok('and can be dropped');

# The target's index is made anew, as by a load, and so forgets its column's first name.
sql($source, 'CREATE TABLE old (a int); CREATE INDEX aged ON old (a); ALTER TABLE old RENAME a TO b');
sync($middle);
sql($middle, 'DROP INDEX aged; CREATE INDEX aged ON old (b)');
sql($source, 'CREATE TABLE new (LIKE old INCLUDING INDEXES)');
all_same_ok("a copy is named after its column's first name");
sql($source, 'ALTER TABLE new RENAME TO newer; CREATE TABLE new (LIKE old INCLUDING INDEXES)');
all_same_ok('and numbered');

sql($target, 'CREATE INDEX ON model (note)');
sql($source, 'CREATE TABLE later (LIKE model INCLUDING INDEXES)');
sync($_) for $middle, $target;
is(sql($target, q{SELECT to_regclass('later_note_idx')}), 'later_note_idx', "at other times the target's own index is copied");

done_testing;
