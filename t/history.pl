# The history of a statement on many objects: its rows, its cost, and its expiry.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = (new_server('source'), new_server('target'));

replicate(
	$source, $target,
	extract  => "DDL INCLUDE ALL, EXCLUDE OBJNAME public.private\nTABLE *.*;",
	replicat => "DDL INCLUDE ALL\nDDLERROR DEFAULT DISCARD\nMAP *.*, TARGET *.*;");

sub texts
{
	my ($node, $optype) = @_;

	return sql($node, <<~"SQL");
		SELECT objname, outcome, statement, coalesce(final_statement, '-'), error IS NOT NULL
		FROM ddlgate.history WHERE optype = '$optype' ORDER BY id
		SQL
}

subtest 'each object has a row with the whole text' => sub {
	my $whole    = 'GRANT SELECT ON a, private, b TO PUBLIC';
	my $narrowed = 'GRANT SELECT ON a, b TO PUBLIC';

	sql($source, join(q{}, map { "CREATE TABLE $_ ();" } qw(a private b c)) . $whole);
	sql($source, 'GRANT INSERT ON c, a TO PUBLIC');
	is( texts($source, 'GRANT') =~ s/ +/ /gr,
		join("\n",
			"public.a|captured|$whole|$narrowed|f",
			"public.private|excluded|$whole|-|f",
			"public.b|captured|$whole|$narrowed|f",
			map { "public.$_|captured|" . 'GRANT INSERT ON c, a TO PUBLIC|' x 2 . 'f' } qw(c a)),
		'on the source');
};

# The WAL that a GRANT on so many new views writes, on each server.
sub grant_wal
{
	my ($count) = @_;
	my @names = map { sprintf 'v%d_%x', $count, $_ * 7919**3 } 1 .. $count;

	sql($source, 'BEGIN;' . join(q{}, map { "CREATE VIEW $_ AS SELECT;" } @names) . 'COMMIT');
	sync($target);
	my %start = map { $_->name => sql($_, 'SELECT pg_current_wal_insert_lsn()') } $source, $target;

	sql($source, 'GRANT SELECT ON ' . join(', ', @names) . ' TO PUBLIC');
	sync($target);
	return { map { $_->name => sql($_, "SELECT pg_current_wal_insert_lsn() - '$start{$_->name}'") }
		  $source, $target };
}

subtest 'ten times the objects write about ten times the WAL' => sub {
	my ($few, $many) = (grant_wal(100), grant_wal(1000));

	cmp_ok($many->{$_}, '<', 15 * $few->{$_}, "on the $_") for qw(source target);
};

subtest 'expiry' => sub {
	my $revoke = 'REVOKE ALL ON a, b FROM PUBLIC';
	my $kept   = join "\n", map { "public.$_|discarded|$revoke|$revoke|t" } qw(a b);

	sql($target, 'DROP TABLE b');
	sql($source, $revoke);
	sync($target);
	sql($target, q{ALTER SYSTEM SET ddlgate.history_retention = '1s'; SELECT pg_reload_conf()});
	wait_until($target, 'SELECT count(*) FROM ddlgate.history', 2);
	is(texts($target, 'REVOKE'), $kept, 'a discarded statement keeps its texts');
	is(sql($target, 'SELECT statement FROM ddlgate.history_text'), $revoke, 'the others go');

	sql($target, q{DELETE FROM ddlgate.history WHERE objname = 'public.b'});
	sql($source, 'GRANT UPDATE ON a, c TO PUBLIC');
	sync($target);
	wait_until($target, 'SELECT count(*) FROM ddlgate.history', 1);
	is(texts($target, 'REVOKE'), $kept =~ s/\n.*//r, 'one row is enough to keep them');

	sql($target, 'DELETE FROM ddlgate.history');
	wait_until($target, 'SELECT count(*) FROM ddlgate.history_text', 0);
};

sql($target, q{SELECT ddlgate.drop_replicat('rep')});
sql($source, q{SELECT ddlgate.drop_extract('ext')});
is(sql($source, 'SELECT count(*) FROM ddlgate.history_text'), 0, 'texts go with their process');

done_testing;
