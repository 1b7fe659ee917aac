# Physical standbys of test servers, and the recipes that docs/failover.md gives for them.
package DdlGate::Standby;

use strict;
use warnings;

use Carp qw(croak);
use DdlGate;
use DdlGate::Server         qw(watch_log);
use Exporter                qw(import);
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);

our @EXPORT_OK = qw(new_standby partner_port either_conninfo recipe follow_recipe problems await_no_problem);

my $PORT_DISTANCE = 1000;
my $count         = 0;

# A server and its standby have a pair of ports. The standby of a promoted server takes the port of
# the one that failed, so one connection string serves through any number of failovers.
sub partner_port
{
	my ($node) = @_;

	return $node->port + (int($node->port / $PORT_DISTANCE) % 2 ? -1 : 1) * $PORT_DISTANCE;
}

# A connection string that names both ports of the pair.
sub either_conninfo
{
	my ($node) = @_;

	return sprintf '%s host=%2$s,%2$s port=%3$d,%4$d', conninfo($node), $node->host, $node->port, partner_port($node);
}

# A standby that is streaming through a physical slot. Options:
#   slot   the slot's name, which is also the standby's application_name; by default "standby"
#   port   by default, partner_port($primary)
#   conf   more settings
#   start  false leaves it to the caller to start it
sub new_standby
{
	my ($primary, %option) = @_;
	my $slot = $option{slot} // 'standby';
	my $node = PostgreSQL::Test::Cluster->new('standby_' . ++$count, port => $option{port} // partner_port($primary));

	system_or_bail(
		qw(pg_basebackup --no-sync --no-manifest --checkpoint=fast --write-recovery-conf --create-slot),
		"--slot=$slot",
		'--pgdata=' . $node->data_dir,
		'--dbname=' . $primary->connstr('postgres') . " application_name=$slot");
	$node->append_conf('postgresql.conf', join "\n", 'port = ' . $node->port, $option{conf} // ());
	watch_log($node);
	return $node if !($option{start} // 1);
	$node->start;
	wait_until($primary, <<~"SQL");
		SELECT count(*) = 1 FROM pg_stat_replication WHERE application_name = '$slot' AND replay_lsn IS NOT NULL
		SQL
	return $node;
}

# The blocks in one language under a heading of docs/failover.md, down to the next heading.
sub recipe
{
	my ($heading, $language) = @_;
	my ($section) = slurp_file('docs/failover.md') =~ /^[#]+ \Q$heading\E\n(.*?)(?=^[#]{2,} |\z)/ms
	  or croak "docs/failover.md has no heading \"$heading\"";
	my @blocks;

	while ($section =~ /^( *)```$language\n(.*?)^\1```/msg)
	{
		my ($indent, $block) = ($1, $2);

		push @blocks, $block =~ s/^$indent//mgr;
	}
	return @blocks;
}

# Runs the SQL under a heading, and returns what it prints. Each block begins "-- on the NAME", and
# is run if a server of that name is given. Option conninfo stands in for the page's own.
sub follow_recipe
{
	my ($heading, %given) = @_;
	my $output = q{};

	for my $block (recipe($heading, 'sql'))
	{
		my ($name) = $block =~ /\A-- on the (.+)\n/ or croak "no server for: $block";

		$block =~ s/'host=[^']*'/quote_literal($given{conninfo})/e if $given{conninfo};
		$output .= sql($given{$name}, $block)                      if $given{$name};
	}
	return $output;
}

# The page's check, but for the workload's unlogged table.
sub _check
{
	my ($check) = recipe('Checking beforehand', 'sql');

	return "\\f ': '\n" . $check =~ s/;\n\z/ AND item !~ '^table '/r;
}

# What it finds on a server, as lines of "item: hint".
sub problems
{
	my ($node) = @_;

	return sql($node, _check());
}

sub await_no_problem
{
	my (@nodes) = @_;

	wait_until($_, _check(), q{}) for @nodes;
	return;
}

1;
