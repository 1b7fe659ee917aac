# Servers that all write, each with an extract "ext" and a replicat named after each of its sources.
package DdlGate::Mesh;

use strict;
use warnings;

use DdlGate;

# Options: ends, conf, extract and replicat (lines before the wildcards), and ring: each end reads only
# the one before it, and passes that on.
sub new
{
	my ($class, %option) = @_;
	my @ends = @{ $option{ends} };
	my $self = bless { ends => \@ends, links => [] }, $class;
	my $ring = $option{ring} ? "DDLOPTIONS GETREPLICATES\nGETREPLICATES" : q{};
	my $rules = quote_literal("DDL INCLUDE MAPPED\n$ring\n$option{extract}\nTABLE public.*;");

	for my $end (@ends)
	{
		$self->{node}{$end} = new_server($end, conf => $option{conf} // q{});
		$self->on($end => "SELECT ddlgate.add_extract('ext', $rules)");
	}
	for my $i (keys @ends)
	{
		for my $source ($option{ring} ? $ends[ $i - 1 ] : grep { $_ ne $ends[$i] } @ends)
		{
			push @{ $self->{links} }, [ $source, $ends[$i] ];
			replicate(
				$self->node($source), $self->node($ends[$i]),
				extract       => undef,
				replicat_name => $source,
				replicat      => "$option{replicat}\nMAP public.*, TARGET public.*;");
		}
	}
	return $self;
}

sub node
{
	my ($self, $end) = @_;

	return $self->{node}{$end};
}

sub on
{
	my ($self, $end, $script) = @_;

	return sql($self->node($end), $script);
}

# Pairs of a source and a target.
sub links
{
	my ($self) = @_;

	return @{ $self->{links} };
}

sub settle
{
	my ($self) = @_;

	sync($self->node($_->[1]), $_->[0]) for $self->links, $self->links;
	return;
}

sub pause
{
	my ($self) = @_;

	$self->settle;
	$self->on($_->[1] => "SELECT ddlgate.stop_replicat('$_->[0]')") for $self->links;
	return;
}

sub resume
{
	my ($self) = @_;

	$self->on($_->[1] => "SELECT ddlgate.start_replicat('$_->[0]')") for $self->links;
	return;
}

# Waits for an end's only replicat to abend, skips that transaction, and returns the error.
sub abend
{
	my ($self, $end) = @_;
	my ($link) = grep { $_->[1] eq $end } $self->links;
	my $error = wait_for_abend($self->node($end), $link->[0]);

	$self->on($end => "SELECT ddlgate.skip_transaction('$link->[0]')");
	return $error;
}

1;
