# Fills in a statement's template from the catalog.
#
#   [[a|b]]             one of the alternatives
#   {table}             an object of that class in t/workload/catalog.sql; the same one each time
#   {table2}            another
#   {table:leaf,!keyed} one that has the first flag and lacks the second
#   {column}            one of the table or type that was chosen first, if any was
#   {index.name}        the name without its schema; {index.schema} is the schema
#   {table.parent}      the table's parent; {trigger.owner} is the trigger's table
#   {value}             what the function of that name returns, here or in a module of kinds
package DdlGate::Workload::Template;

use strict;
use warnings;

use Carp                      qw(croak);
use DdlGate::Workload::Catalog qw(quote_name);
use DdlGate::Workload::Dice   qw(chance one_of);
use DdlGate::Workload::Values qw(built_in_types value_of);
use List::Util                qw(all);

my %IS_PART  = map { $_ => 1 } qw(column attribute index constraint trigger label);
my %IS_OWNER = map { $_ => 1 } qw(table enum composite domain);
my %RELATIVE = (parent => 'link', owner => 'owner');

# Names come from small pools, so that they are soon used again for other objects.
my %WORDS = (
	n          => sub { int rand 300 },
	new_table  => sub { $_[0]->new_name([qw(table enum_partition)], (map { "t$_" } 0 .. 13), 'T "é".x') },
	new_type   => sub { $_[0]->new_name([qw(enum composite domain)], map { "y$_" } 0 .. 5) },
	new_column => sub { $_[0]->new_part(column => (map { "c$_" } 0 .. 6), 'C é') },
	type       => sub { $_[0]->choose_type },
	value      => sub { $_[0]->value(int rand 300) },
	row_value  => sub { $_[0]->value('id::int') },
	stable     => sub { $_[0]->value('(extract(microseconds FROM now())::int % 300)') },
	volatile   => sub { $_[0]->value('(random() * 300)::int') },
	some_rows  => sub { one_of('id % 10 = ' . int rand 10, 'id / 20 = ' . int rand 15) });

# Returns the text, or undef if the catalog has nothing that fits.
sub fill
{
	my ($class, $template, $catalog, $words) = @_;
	my $self = bless { catalog => $catalog, words => { %WORDS, %{$words} }, chosen => {} }, $class;
	my $text = eval { $self->expand($template) };

	croak $@ if !defined $text && !ref $@;
	return $text;
}

sub expand
{
	my ($self, $text) = @_;

	1 while $text =~ s/\[\[((?:(?!\[\[).)*?)\]\](?!\])/one_of(split m{[|]}, $1, -1)/se;
	return $text =~ s/[{]([a-z_]+\d?)(?::([\w,!]+))?(?:[.](\w+))?[}]/$self->_word($1, $2, $3)/ger;
}

sub _word
{
	my ($self, $word, $flags, $field) = @_;
	my $function = $self->{words}{ $word =~ s/\d//r };

	return $self->{chosen}{$word} //= $function->($self) if $function;
	my $object = $self->object($word, split /,/, $flags // q{});

	return $self->pick($self->{catalog}->object($object->{ $RELATIVE{$field} }) // ())->{sql}
	  if $field && $RELATIVE{$field};
	return $field ? quote_name($object->{$field}) : $object->{sql};
}

sub catalog
{
	my ($self) = @_;

	return $self->{catalog};
}

# One of the candidates. If there is none, the template does not fit.
sub pick
{
	my ($self, @candidates) = @_;

	return @candidates ? one_of(@candidates) : croak [];
}

# The object that a word such as "table2" stands for.
sub object
{
	my ($self, $word, @flags) = @_;
	my $class = $word =~ s/\d//r;

	return $self->{chosen}{$word} if $self->{chosen}{$word};
	my %taken  = map { $_->{id} => 1 } grep { ref } values %{ $self->{chosen} };
	my $object = $self->pick(
		grep {
			my $is = $_->{is};
			!$taken{ $_->{id} } && all { /\A!(.*)/ ? !$is->{$1} : $is->{$_} } @flags
		} $self->{catalog}->all($class, $IS_PART{$class} && $self->{owner}));

	$self->{owner} //= $object       if $IS_OWNER{$class};
	$self->{type} = $object->{link} if $class =~ /\A(?:column|attribute|domain)\z/;
	return $self->{chosen}{$word} = $object;
}

# A name that no object of these classes has in some schema.
sub new_name
{
	my ($self, $classes, @pool) = @_;
	my $schema = $self->pick($self->{catalog}->all('schema'))->{sql};
	my %taken  = map { $_->{sql} => 1 } map { $self->{catalog}->all($_) } @{$classes};
	my $name   = $self->pick(grep { !$taken{$_} && !$self->{given}{$_} } map { "$schema." . quote_name($_) } @pool);

	$self->{given}{$name} = 1;
	return $name;
}

# A name that no part of this class has in the chosen table or type.
sub new_part
{
	my ($self, $class, @pool) = @_;
	my %taken = map { $_->{name} => 1 } $self->{owner} ? $self->{catalog}->all($class, $self->{owner}) : ();
	my $name  = $self->pick(grep { !$taken{$_} && !$self->{given}{$_} } @pool);

	$self->{given}{$name} = 1;
	return quote_name($name);
}

# Chooses the type that values have from here on, and returns its name.
sub choose_type
{
	my ($self) = @_;
	my @made   = map { $self->{catalog}->all($_) } qw(enum composite domain);
	my $type   = @made && chance(0.4) ? one_of(@made) : undef;
	my $name   = $type                ? $type->{sql}  : one_of(built_in_types());

	$self->{type} = $type ? $type->{id} : $name;
	return $name if chance(0.8);
	$self->{type} = "_$self->{type}";
	return $name . '[]';
}

# A value of the type, column or domain that was chosen last.
sub value
{
	my ($self, $number) = @_;

	return value_of($self->{catalog}, $self->{type}, $number);
}

1;
