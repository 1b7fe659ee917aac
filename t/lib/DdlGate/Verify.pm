# Calls of ddlgate.verify() on a target, and checks of what they find.
package DdlGate::Verify;

use strict;
use warnings;

use DdlGate;
use Exporter qw(import);
use Test::More;

our @EXPORT_OK = qw(verify listed finds_ok repairs_ok);

# Returns the number of differences. $arguments follow the replicat's name.
sub verify
{
	my ($target, $arguments) = @_;

	return sql($target, "CALL ddlgate.verify('rep'" . ($arguments ? ", $arguments)" : ')'));
}

# The rows of ddlgate.differences that meet a condition, as sorted lines of kind, object and key.
sub listed
{
	my ($target, $condition) = @_;

	$condition //= 'true';
	return join q{}, map { "$_\n" } sort split /\n/,
	  sql($target, "SELECT concat_ws(' ', kind, object, key) FROM ddlgate.differences WHERE $condition");
}

# One test: a verify lists just these lines, and counts all but the unjudged ones.
sub finds_ok
{
	my ($target, $expected, $name, $arguments) = @_;
	my @lines = sort split /\n/, $expected;
	my $count = verify($target, $arguments);
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(listed($target) . $count, join(q{}, map { "$_\n" } @lines) . grep({ !/^unjudged/ } @lines), $name)
	  || diag(sql($target, 'SELECT detail FROM ddlgate.differences LIMIT 3'));
}

# Two tests: a repair finds those lines, and shows them as repaired, and then nothing is left.
sub repairs_ok
{
	my ($target, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	finds_ok($target, $expected, $name, 'repair => true');
	return is(listed($target, q{NOT repaired AND kind <> 'unjudged'}) . verify($target), 0, "$name: repaired");
}

1;
