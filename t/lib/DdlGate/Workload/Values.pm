# Expressions that give a value of any of the workload's types.
package DdlGate::Workload::Values;

use strict;
use warnings;

use DdlGate::Workload::Dice qw(chance);
use Exporter                qw(import);

our @EXPORT_OK = qw(built_in_types value_of);

# In these, # is an integer. Most are values whose text depends on a setting, or needs quoting.
my %VALUE = (
	bool        => '# % 2 = 0',
	bytea       => 'decode(md5(#::text), \'hex\')',
	date        => q{date '2024-01-02' + #},
	float4      => '# / 7::float4',
	float8      => '# / 7e9::float8',
	int4        => q{#},
	int8        => '# * 1000::int8',
	interval    => q{# * interval '-1 day -1 second'},
	json        => q{json_build_object('n', #)},
	jsonb       => q{jsonb_build_array(#, NULL, 'x')},
	money       => '(# / 8.0)::money',
	numeric     => '# / 8.0',
	point       => 'point(# / 3.0, 1)',
	text        => q{(ARRAY['NULL', '', 'a "b", (c)', chr(92) || chr(233) || chr(10), #::text])[1 + # % 5]},
	timestamp   => q{timestamp '2024-03-04 05:06' + # * interval '25 hours'},
	timestamptz => 'to_timestamp(1700000000 + # * 90000.5)',
	tstzrange   => 'tstzrange(to_timestamp(#), NULL)',
	uuid        => 'md5(#::text)::uuid',
	varchar     => '#::varchar');

sub built_in_types
{
	my @names = sort keys %VALUE;

	return @names;
}

sub _made_value
{
	my ($catalog, $type, $number) = @_;

	return value_of($catalog, $type->{link}, $number) . "::$type->{sql}" if $type->{class} eq 'domain';
	if ($type->{class} eq 'enum')
	{
		my @labels = map { "'$_->{name}'::$type->{sql}" } $catalog->all(label => $type);

		return '(ARRAY[' . join(', ', @labels) . "])[1 + $number % " . @labels . ']';
	}
	my @values = map { chance(0.1) ? 'NULL' : value_of($catalog, $_->{link}, $number) }
	  sort { $a->{detail} <=> $b->{detail} } $catalog->all(attribute => $type);

	return 'ROW(' . join(', ', @values) . ")::$type->{sql}";
}

# A value of the type with this id. It varies with $number, an expression that is not negative.
sub value_of
{
	my ($catalog, $id, $number) = @_;
	my $type = $catalog->object($id);

	return '(' . ($VALUE{$id} =~ s/#/$number/gr) . ')' if $VALUE{$id};
	return '(' . _made_value($catalog, $type, $number) . ')' if $type && $type->{class} ne 'array';
	my $element = $type ? $type->{link} : $id =~ /\A_(.*)/ ? $1 : return 'NULL';

	# An implicit cast would be dumped as one that means the same, but prints otherwise once restored.
	my $name = $VALUE{$element} ? $element : ($catalog->object($element) // return 'NULL')->{sql};

	return '(ARRAY[' . value_of($catalog, $element, $number) . ", NULL]::$name\[])";
}

1;
