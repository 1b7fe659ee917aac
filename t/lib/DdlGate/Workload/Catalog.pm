# The workload's objects as one connection sees them, read by t/workload/catalog.sql.
#
# An object is a hash of its class, id, owner (the id of its table or type), schema, name, link
# (the id of its type or parent), detail, and flags. "sql" is its name as a statement writes it.
package DdlGate::Workload::Catalog;

use strict;
use warnings;

use Carp                    qw(croak);
use Exporter                qw(import);
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT_OK = qw(quote_name);

sub prepare
{
	my (undef,  $connection) = @_;
	my ($state, @lines)      = $connection->run(slurp_file('t/workload/catalog.sql'));

	croak "cannot prepare the catalog query: @lines" if $state ne '00000';
	return;
}

sub quote_name
{
	my ($name) = @_;

	return $name =~ /\A[a-z_][a-z_\d]*\z/ ? $name : q{"} . ($name =~ s/"/""/gr) . q{"};
}

# Returns undef if the query failed.
sub fetch
{
	my ($class, $connection) = @_;
	my ($state, @lines)      = $connection->run('EXECUTE catalog');
	my $self = bless { by_id => {}, by_class => {} }, $class;

	return if $state ne '00000';
	for my $line (sort @lines)
	{
		my %object;

		(@object{qw(class schema name id owner link detail)}, my $flags) = split /[|]/, $line, -1;
		$object{is}  = { map { $_ => 1 } split q{ }, $flags };
		$object{sql} = join '.', map { quote_name($_) } grep { length } @object{qw(schema name)};
		$self->{by_id}{ $object{id} } = \%object;
		push @{ $self->{by_class}{ $object{class} } }, \%object;
	}
	return $self;
}

sub object
{
	my ($self, $id) = @_;

	return $self->{by_id}{$id};
}

# The objects of a class, or those among them that belong to a table or type.
sub all
{
	my ($self, $class, $owner) = @_;

	return grep { !$owner || $_->{owner} eq $owner->{id} } @{ $self->{by_class}{$class} // [] };
}

1;
