# The workload through a filter, a mask, a withheld column and an excluded table.
package DdlGate::Workload::Partial;

use strict;
use warnings;

use DdlGate;
use DdlGate::Secret qw(tap_stream leaks);
use DdlGate::Verify qw(listed verify);
use Exporter        qw(import);
use Test::More;

our @EXPORT_OK = qw(begin_partial partial_ok);

# The rules must see every rename, also those before an initial load.
sub begin_partial
{
	my ($source) = @_;
	my $rules = quote_literal(<<~'EXTRACT');
		DDL INCLUDE MAPPED INCLUDE OTHER
		DDLOPTIONS PRUNEDEPENDENCIES
		TABLEEXCLUDE public.vault;
		TABLE public.*;
		TABLE *.*, FILTER (@SQL ('id % 4 <> 1')), COLSEXCEPT (pin), COLMAP (USEDEFAULTS, note = @KEYEDHASH (note));
		EXTRACT

	sql($source, "SELECT ddlgate.add_extract('ext', $rules)");
	return tap_stream($source);
}

# verify uses the same code as the stream, so plain SQL checks the filter too.
sub _ids
{
	my ($node, $condition) = @_;

	return sql($node, <<~"SQL");
		SELECT format('SELECT %L, md5(array_agg(id ORDER BY id)::text) FROM %s %1\$s WHERE $condition',
			oid::regclass, CASE relkind WHEN 'r' THEN 'ONLY' END)
		FROM pg_class
		WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND NOT relispartition AND relnamespace::regnamespace::text ~ '^s[0-9]'
		ORDER BY oid::regclass::text \\gexec
		SQL
}

sub partial_ok
{
	my ($source, $target, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	# A column that came to be withheld keeps its old values, which verify remarks on.
	my $count = verify($target);
	my $found = listed($target, q{kind <> 'unjudged' OR detail !~ 'although the extract withholds it'});

	return !grep { !$_ } is($found . $count, 0, "$name: verify finds nothing"),
	  is(_ids($target, 'true'),            _ids($source, 'mod(id, 4) <> 1'), "$name: the target has the rows that pass"),
	  is(leaks($source, $target, 'hush-'), q{},                          "$name: no secret has left");
}

1;
