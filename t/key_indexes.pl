# A foreign key refers to the same unique index on every end, whatever the order of their OIDs.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target, $last) = map { new_server($_) } qw(source target last);
my $EXTRACT = "DDL INCLUDE ALL\nDDLOPTIONS GETREPLICATES\nGETREPLICATES\nTABLE *.*;";

# A load makes each table's indexes in the order of their names, which is the other one.
sql($source, <<'SQL');
CREATE TABLE plain (id int CONSTRAINT z1 PRIMARY KEY);
ALTER TABLE plain ADD CONSTRAINT y1 UNIQUE (id);
CREATE TABLE parted (a int, b int, CONSTRAINT z2 UNIQUE (a, b)) PARTITION BY LIST (a);
CREATE TABLE part PARTITION OF parted DEFAULT;
ALTER TABLE parted ADD CONSTRAINT y2 UNIQUE (b, a);
CREATE TABLE loaded (id int REFERENCES plain, a int, FOREIGN KEY (id, a) REFERENCES parted (a, b)) PARTITION BY LIST (id);
CREATE TABLE loaded_part PARTITION OF loaded DEFAULT;
SQL
replicate($target, $last, extract => $EXTRACT);
replicate(
	$source, $target,
	initial_load => 'all',
	replicat     => "DDL INCLUDE ALL\nMAP public.away, TARGET public.other;\nMAP *.*, TARGET *.*;");

my $ties = <<'SQL';
SELECT conrelid::regclass::text, confrelid::regclass::text, conindid::regclass::text,
	(SELECT string_agg(DISTINCT tgconstrindid::regclass::text, ' ') FROM pg_trigger WHERE tgconstraint = k.oid),
	(SELECT refobjid::regclass FROM pg_depend JOIN pg_index ON indexrelid = refobjid WHERE objid = k.oid)
FROM pg_constraint k WHERE contype = 'f' AND connamespace = 'public'::regnamespace
SQL

sub ties_of
{
	my ($node) = @_;

	return join "\n", sort split /\n/, sql($node, $ties) =~ s/other/away/gr;
}

sub ties_agree
{
	my ($script, $name) = @_;

	sql($source, $script);
	for my $node ($target, $last)
	{
		sync($node);
		is(ties_of($node), ties_of($source), "$name: " . $node->name);
	}
	return;
}

ties_agree('SELECT', 'a load');
like(sql($target, $ties), qr/^loaded[|]plain[|]z1[|]/m, 'it is the older index on the source');
ties_agree('CREATE TABLE streamed (id int REFERENCES plain (id), a int, FOREIGN KEY (id, a) REFERENCES parted (a, b))',
	'a new key');
ties_agree('ALTER TABLE plain ALTER id TYPE bigint', 'keys that a change of type makes again');
ties_agree(<<'SQL', 'a concurrent rebuild, of a table with another name');
CREATE TABLE away (id int PRIMARY KEY, up int);
ALTER TABLE away ADD UNIQUE (id);
REINDEX INDEX CONCURRENTLY away_pkey;
ALTER TABLE away ADD FOREIGN KEY (up) REFERENCES away (id);
SQL
ties_agree('ALTER TABLE parted DROP CONSTRAINT y2; ALTER TABLE plain DROP CONSTRAINT z1 CASCADE', 'drops');

done_testing();
