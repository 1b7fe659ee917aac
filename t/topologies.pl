# Both ways, cascades and rings: each converges, and then falls quiet.
use strict;
use warnings;

use DdlGate;
use Test::More;

my %server = map { $_ => new_server($_) } qw(a b c);
my $db;

my $EVERYTHING = <<'PARAMS';
DDL INCLUDE ALL
DDLOPTIONS GETAPPLOPS, GETREPLICATES
GETREPLICATES
TABLE *.*;
PARAMS

# Each topology has a database of its own on every server.
sub start_topology
{
	($db) = @_;
	for my $node (values %server)
	{
		sql($node, "CREATE DATABASE $db");
		sql($node, 'CREATE EXTENSION ddlgate', $db);
		conninfo($node);
	}
	return;
}

sub end_topology
{
	sql($_, q{SELECT ddlgate.stop_replicat(name) FROM ddlgate.status WHERE kind = 'replicat'}, $db)
	  for values %server;
	return;
}

sub join_up
{
	my ($from, $to, %option) = @_;

	replicate(
		$server{$from}, $server{$to},
		extract_name  => "to_$to",
		replicat_name => "from_$from",
		source_db     => $db,
		target_db     => $db,
		%option);
	return;
}

sub on
{
	my ($name, $script) = @_;

	return sql($server{$name}, $script, $db);
}

# Syncs each hop of a route such as "abca".
sub pass_along
{
	my ($route) = @_;
	my @stops   = split //, $route;

	sync($server{ $stops[$_] }, "from_$stops[$_ - 1]", $db) for 1 .. $#stops;
	return;
}

sub alike_ok
{
	my ($from, $to, $name) = @_;

	return same_ok($server{$from}, $server{$to}, $name,
		replicat => [], source_db => $db, target_db => $db);
}

sub quiet_ok
{
	my ($route, $name) = @_;
	my $next_xids = sub {
		join q{ }, map { on($_, 'SELECT pg_snapshot_xmax(pg_current_snapshot())') } sort keys %server;
	};

	pass_along($route);
	my $before = $next_xids->();
	pass_along($route);
	return is($next_xids->(), $before, $name);
}

# Autovacuum would take transaction ids of its own.
sql($_, 'ALTER SYSTEM SET autovacuum = off; SELECT pg_reload_conf()') for values %server;

start_topology('both_ways');
join_up('a', 'b', extract => $EVERYTHING);
join_up('b', 'a', extract => $EVERYTHING);
on('a', 'CREATE TABLE t (id int PRIMARY KEY, side text); INSERT INTO t VALUES (1, $$a$$)');
pass_along('ab');
on('b', 'ALTER TABLE t ADD r float DEFAULT random(); INSERT INTO t VALUES (2, $$b$$)');
on('b', 'CREATE INDEX CONCURRENTLY ON t (side)');
pass_along('ba');
on('a', 'UPDATE t SET side = $$both$$; CREATE TABLE s (id serial); INSERT INTO s DEFAULT VALUES');
pass_along('aba');
alike_ok('a', 'b', 'DDL and rows go both ways');
quiet_ok('aba', 'and nothing comes back');
end_topology();

start_topology('ring');
join_up(@{$_}, extract => $EVERYTHING) for [qw(a b)], [qw(b c)], [qw(c a)];
on('a', 'CREATE TABLE t (origin text)');
pass_along('abc');
on($_, "INSERT INTO t VALUES ('$_'); CREATE TABLE of_$_ AS SELECT random()") for qw(a b c);
pass_along('abcab');
is(on('a', 'SELECT string_agg(origin, $$$$ ORDER BY origin) FROM t'), 'abc', 'a ring delivers once');
alike_ok('a', $_, "to $_ as well") for qw(b c);
quiet_ok('abca', 'and falls quiet');
end_topology();

start_topology('cascade');
join_up('a', 'b', replicat => 'MAP first.*, TARGET second.*;');
join_up('b', 'c', extract => $EVERYTHING, replicat => 'MAP second.*, TARGET third.*;');
on('a', <<'SQL');
CREATE SCHEMA first;
CREATE TABLE first.t (id int PRIMARY KEY);
INSERT INTO first.t VALUES (1), (2);
ALTER TABLE first.t ADD r float DEFAULT random();
ALTER TABLE first.t ADD at timestamptz DEFAULT now();
SQL
pass_along('abc');
is( on('c', 'TABLE third.t ORDER BY id'),
	on('a', 'TABLE first.t ORDER BY id'),
	"a cascade maps at each hop and keeps the first source's values");

# Who gets through the middle of the cascade: A's work, B's own, or both?
my $round = 0;

sub passed
{
	my ($extract, $replicat) = @_;

	$round++;
	on('b', "SELECT ddlgate.set_params('to_c', 'DDL INCLUDE ALL\n$extract\nTABLE *.*;')");
	on('b', "SELECT ddlgate.set_params('from_a', '$replicat\nMAP first.*, TARGET second.*;')");
	on('a', "INSERT INTO first.t VALUES (${round}01); CREATE TABLE first.ddl_a_$round ()");
	on('b', "INSERT INTO second.t VALUES (${round}02); CREATE TABLE second.ddl_b_$round ()");
	pass_along('abc');
	return on('c', <<~"SQL");
		SELECT string_agg(what, ' ' ORDER BY what) FROM (
			SELECT left(tablename, 5) FROM pg_tables WHERE tablename ~ '^ddl_._$round\$'
			UNION ALL
			SELECT 'row_' || chr(96 + id % 100) FROM third.t WHERE id / 100 = $round) AS passed (what)
		SQL
}

my $both = "DDLOPTIONS GETREPLICATES\nGETREPLICATES";
is(passed(q{}, q{}),                        'ddl_b row_b',       "by default a replicat's work stays");
is(passed('GETREPLICATES', q{}),            'ddl_b row_a row_b', 'GETREPLICATES passes its rows');
is(passed(q{}, 'DDLOPTIONS NOTAG'),         'ddl_a ddl_b row_b', 'NOTAG passes its DDL');
is(passed("$both\nIGNOREAPPLOPS", q{}),     'ddl_a ddl_b row_a', 'IGNOREAPPLOPS keeps local rows');
is(passed("$both\nTRANLOGOPTIONS EXCLUDETAG 0A", 'DBOPTIONS SETTAG 0a'),
	'ddl_b row_b', 'EXCLUDETAG leaves out the work that has that tag');
is( passed("$both\nTRANLOGOPTIONS EXCLUDETAG 0B", 'DBOPTIONS SETTAG 0a'),
	'ddl_a ddl_b row_a row_b',
	'and no other');
is(passed("$both\nTRANLOGOPTIONS EXCLUDETAG +", 'DBOPTIONS SETTAG 0a'),
	'ddl_b row_b', 'EXCLUDETAG + leaves out any tag');

done_testing;
