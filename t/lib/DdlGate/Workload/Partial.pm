# The workload through a filter, a mask, a withheld column and an excluded table.
package DdlGate::Workload::Partial;

use strict;
use warnings;

use DdlGate;
use DdlGate::Secret qw(leaks);
use DdlGate::Verify qw(finds_ok);
use Exporter        qw(import);
use Test::More;

our @EXPORT_OK = qw(partial_rules partial_ok);

sub partial_rules
{
	return <<~'EXTRACT';
		DDL INCLUDE MAPPED INCLUDE OTHER
		DDLOPTIONS PRUNEDEPENDENCIES
		TABLEEXCLUDE public.vault;
		TABLE public.*;
		TABLE *.*, FILTER (@SQL ('id % 4 <> 1')), COLSEXCEPT (pin), COLMAP (USEDEFAULTS, note = @KEYEDHASH (note));
		EXTRACT
}

# verify uses the same code as the stream, so plain SQL checks the filter too.
sub _ids
{
	my ($node, $condition) = @_;

	return sql($node, <<~"SQL");
		SELECT format('SELECT %L, md5(array_agg(id ORDER BY id)::text) FROM ONLY %1\$s WHERE %s', oid::regclass, '$condition')
		FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p' AND relnamespace::regnamespace::text ~ '^s[0-9]'
		ORDER BY oid::regclass::text \\gexec
		SQL
}

sub partial_ok
{
	my ($source, $target, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return !grep { !$_ } finds_ok($target, q{}, "$name: verify finds nothing"),
	  is(_ids($target, 'true'),            _ids($source, 'id % 4 <> 1'), "$name: the target has the rows that pass"),
	  is(leaks($source, $target, 'hush-'), q{},                          "$name: no secret has left");
}

1;
