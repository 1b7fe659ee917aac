# Every link in the manual leads to a file and a heading, and the README leads to every page.
use strict;
use warnings;

use File::Basename          qw(dirname);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

sub anchors
{
	my ($page) = @_;

	return map { lc s/[^\w -]//gr =~ s/ /-/gr } slurp_file($page) =~ /^#+ (.*)$/mg;
}

my @pages = glob 'docs/*.md';
my @broken;

for my $page ('README.md', @pages)
{
	for my $link (slurp_file($page) =~ /\]\(([^):]+)\)/g)
	{
		my ($file, $anchor) = split /#/, $link;
		my $path = $file eq q{} ? $page : dirname($page) . "/$file";

		push @broken, "$page: $link" if !-e $path || (defined $anchor && !grep { $_ eq $anchor } anchors($path));
	}
}
is_deeply(\@broken, [], 'no link is broken') or diag explain \@broken;
is_deeply([ grep { index(slurp_file('README.md'), "($_)") < 0 } @pages ], [], 'the README lists every page');

done_testing;
