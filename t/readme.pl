# The README's example runs as written, and prints what the README says.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $readme = slurp_file('README.md');
my ($on_source, $on_target, $expected) = $readme =~ m{
	^```sql\n (--\ on\ the\ source .*?) ^```$ .*?
	^```sql\n (--\ on\ the\ target .*?) ^```$ .*?
	^```text\n (.*?) ^```$
}msx or BAIL_OUT('README.md has no example');

my $source = new_server('source', extension => 0);
my $target = new_server('target', extension => 0);
my $db1    = sprintf 'host=%s port=%d user=postgres', $source->host, $source->port;

sql($_, 'CREATE DATABASE shop') for $source, $target;
sql($source, $on_source, 'shop');
my $printed = sql($target, "\\pset format aligned\n\\t off\n" . $on_target =~ s/host=db1/$db1/r, 'shop');

# The README shows only the last result, and editors trim its lines.
($printed, $expected) = map { s/ +$//mgr =~ s/\A\s+|\s+\z//gr } $printed, $expected;
is(substr($printed, -length $expected), $expected, 'the example prints what the README shows');

done_testing;
