# The manual's SQL works. Each block names its server in a first comment, and a text block gives
# the output with which the block before it ends.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my %server = (
	source => new_server('source', other_version => 1, extension => 0),
	target => new_server('target', extension => 0));

# Runs part of a page, on that database of the target.
sub follow
{
	my ($text, $db) = @_;
	my %database = (source => 'app', target => $db);
	my $address  = $server{source}->connstr('app') =~ s/'/''/gr;
	my $way_back = $server{target}->connstr($db) =~ s/'/''/gr;
	my $output;

	while ($text =~ /^( *)```(sql|text)\n(.*?)^\1```/msg)
	{
		my ($indent, $language, $block) = ($1, $2, $3);

		$block =~ s/^$indent//mg;
		chomp $block;
		if ($language eq 'text')
		{
			is(substr($output, -length $block), $block, "the output is as shown, in $db");
			next;
		}
		my ($side) = $block =~ /\A-- on the (source|target)\n/ or BAIL_OUT("no server for: $block");
		$output = sql($server{$side}, $block =~ s/host=db1 dbname=shop/$address/r =~ s/host=db2 dbname=shop/$way_back/r, $database{$side});
	}
	return;
}

follow(slurp_file('docs/getting-started.md'), 'app');
is(sql($server{target}, 'TABLE greeting'), sql($server{source}, 'TABLE greeting'), 'getting started');
sql($server{target}, q{SELECT ddlgate.drop_replicat('rep')});

my ($shop, $reporting, $history, $cut_over) = split /^## /m, slurp_file('docs/walkthroughs.md');
sql($server{target}, "CREATE DATABASE $_") for qw(reports audit successor);
sql($server{target}, 'CREATE EXTENSION ddlgate', $_) for qw(reports audit successor);

follow($shop . $reporting, 'reports');
is(sql($server{target}, q{SELECT to_regclass('reporting.basket')}, 'reports'),
	q{}, 'the reporting copy has no baskets');

sql($server{target}, 'CREATE ROLE shop_app LOGIN');
follow($history, 'audit');
sql($server{target}, q{SELECT ddlgate.drop_replicat('audit'); DROP OWNED BY shop_app; DROP ROLE shop_app}, 'audit');

follow($cut_over, 'successor');
is( sql($server{target}, 'SELECT * FROM shop.customer ORDER BY id', 'successor'),
	sql($server{source}, 'TABLE shop.customer ORDER BY id'),
	'the two servers have the same customers');

done_testing();
