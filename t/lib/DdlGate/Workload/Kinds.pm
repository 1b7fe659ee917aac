# The kinds of statement that the workload runs, gathered from a module for each topic.
#
# A module has a function kinds(), which lists [name, weight, template, flags...], and may have a
# function words(), which adds to the words that DdlGate::Workload::Template knows. A template is
# one or more statements, separated by a semicolon and white space. The flags are:
#   rows         it changes only rows; any other kind gets the flag "ddl"
#   outside      it cannot run in a transaction block
#   interrupted  it counts when a statement timeout ends it
#   exclusive    it runs while no other transaction has DDL open
#   rename       it is exclusive only to spare the replicat a stop that docs/errors.md names
#   stops        it can bring such a stop by itself, so only a careless workload runs it
#   superuser    it is left out when the clients act as another role
#   since_17     it needs that version of the source, as does since_18
#   partial      it runs only for a partial copy
#   reorders     a dump loses part of what it leaves, such as the order of a table's columns
#   edits_rows   it makes a trigger that would change older rows, if a reload wrote them again
package DdlGate::Workload::Kinds;

use strict;
use warnings;

use DdlGate::Workload::Template;
use Exporter     qw(import);
use Module::Load qw(load);

our @EXPORT_OK = qw(kinds statements_for);

my @TOPICS = qw(Rows Tables Columns Constraints Indexes Partitions Types Triggers Secrets);
my (@kinds, %words);

for my $topic (@TOPICS)
{
	my $module = "DdlGate::Workload::Kinds::$topic";

	load $module;
	%words = (%words, $module->words) if $module->can('words');
	for my $row ($module->kinds)
	{
		my ($name, $weight, $template, @flags) = @{$row};
		my %kind = (name => "\l$topic: $name", weight => $weight, template => $template, map { $_ => 1 } @flags);

		push @kinds, { %kind, ddl => !$kind{rows} };
	}
}

sub kinds
{
	return @kinds;
}

# Returns nothing if the catalog has no objects that fit.
sub statements_for
{
	my ($kind, $catalog) = @_;

	# An early choice, such as a table, can leave nothing for a later one, such as its trigger.
	for (1 .. 12)
	{
		my $script = DdlGate::Workload::Template->fill($kind->{template}, $catalog, \%words) // next;

		return map { s/\s+/ /gr } split /;\s+/, $script;
	}
	return;
}

1;
