# Random choices. All come from rand(), so that srand() fixes them.
package DdlGate::Workload::Dice;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(first sum);

our @EXPORT_OK = qw(chance one_of weighted);

sub chance
{
	my ($probability) = @_;

	return rand() < $probability;
}

sub one_of
{
	my (@choices) = @_;

	return $choices[ rand @choices ];
}

# Each choice is [weight, value].
sub weighted
{
	my (@choices) = @_;
	my $rest = rand sum map { $_->[0] } @choices;

	return (first { ($rest -= $_->[0]) < 0 } @choices)->[1];
}

1;
