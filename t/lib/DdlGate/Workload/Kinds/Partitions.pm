# Partitioned tables. Each has three places for partitions, which share the ids 0 to 299.
package DdlGate::Workload::Kinds::Partitions;

use strict;
use warnings;

# For each strategy: its key, and the bound of a place with the condition that its rows meet.
my %STRATEGY = (
	range => {
		key   => 'RANGE (id)',
		bound => sub { sprintf 'FROM (%d) TO (%d)', 100 * $_[0], 100 * $_[0] + 100 },
		holds => sub { "id / 100 = $_[0]" }
	},
	list => { key => 'LIST ((id % 3))', bound => sub { "IN ($_[0])" }, holds => sub { "id % 3 = $_[0]" } },
	hash => {
		key   => 'HASH (id)',
		bound => sub { "WITH (modulus 3, remainder $_[0])" },
		holds => sub { "satisfies_hash_partition('{table}'::regclass, 3, $_[0], id)" }
	});

sub _strategy
{
	my ($template) = @_;

	return $template->pick(map { $STRATEGY{$_} // () } keys %{ $template->object('table')->{is} });
}

sub _partitions
{
	my ($template, $class) = @_;
	my $id = $template->object('table')->{id};

	return grep { $_->{link} eq $id } $template->catalog->all($class);
}

sub _free_place
{
	my ($template) = @_;
	my %taken = map { ($_->{detail} =~ tr/'//dr) => 1 } _partitions($template, 'table');

	return $template->pick(grep { !$taken{ 'FOR VALUES ' . _strategy($template)->{bound}->($_) } } 0 .. 2);
}

# A table that has the chosen one's columns, as a partition that was detached has.
sub _lookalike
{
	my ($template) = @_;
	my $catalog = $template->catalog;
	my $columns = sub { join q{ }, map { "$_->{name} $_->{link}" } $catalog->all(column => $_[0]) };
	my $wanted  = $columns->($template->object('table'));

	return $template->pick(grep { $_->{is}{plain} && $columns->($_) eq $wanted } $catalog->all('table'))->{sql};
}

sub words
{
	return (
		place     => \&_free_place,
		bound     => sub { 'FOR VALUES ' . _strategy($_[0])->{bound}->($_[0]->expand('{place}')) },
		holds     => sub { $_[0]->expand(_strategy($_[0])->{holds}->($_[0]->expand('{place}'))) },
		lookalike => \&_lookalike,
		enum_part => sub { $_[0]->pick(map { "$_->{sql} $_->{detail}" } _partitions($_[0], 'enum_partition')) },
		enum_part_name => sub { $_[0]->expand('{enum_part}') =~ s/ FOR VALUES .*//r });
}

sub _create
{
	my ($columns, $key, $bound) = @_;

	return join '; ', "CREATE TABLE {new_table} ($columns) PARTITION BY $key",
	  map { "CREATE TABLE {new_table$_} PARTITION OF {new_table} FOR VALUES " . $bound->($_ - 1) } 1 .. 3;
}

sub _making
{
	my $keyed = 'id int [[PRIMARY KEY|]], {columns}';
	my $open  = '{table:partitioned,!by_enum}';

	return (
		[ 'by range', 1.5, _create($keyed,              @{ $STRATEGY{range} }{qw(key bound)}) ],
		[ 'by list',  1,   _create('id int, {columns}', @{ $STRATEGY{list} }{qw(key bound)}) ],
		[ 'by hash',  1,   _create($keyed,              @{ $STRATEGY{hash} }{qw(key bound)}) ],
		[
			'by hash of an enum', 1,
			_create('id int, note text, tag {enum}[[|, PRIMARY KEY (id, tag)]]', 'HASH (tag)', $STRATEGY{hash}{bound})
		],
		[ 'add',           2,   "CREATE TABLE {new_table} PARTITION OF $open {bound}" ],
		[ 'add a default', 0.3, 'CREATE TABLE {new_table} PARTITION OF {table:partitioned,!hash,!by_enum} DEFAULT' ],
		[
			'add a partitioned one', 1,
			"CREATE TABLE {new_table} PARTITION OF $open {bound} PARTITION BY HASH (id);
			 CREATE TABLE {new_table2} PARTITION OF {new_table} FOR VALUES WITH (modulus 1, remainder 0)"
		],
		[ 'drop', 0.5, 'DROP TABLE {table:partition} CASCADE' ],
		[
			'attach', 4,
			"LOCK $open IN SHARE UPDATE EXCLUSIVE MODE; DELETE FROM {lookalike} WHERE NOT {holds};
			 ALTER TABLE {table} ATTACH PARTITION {lookalike} {bound}"
		],
		[
			'attach with other column numbers', 2,
			"CREATE TABLE {new_table} (gone int, LIKE $open INCLUDING CONSTRAINTS INCLUDING GENERATED);
			 ALTER TABLE {new_table} DROP gone; ALTER TABLE {table} ATTACH PARTITION {new_table} {bound}"
		]);
}

sub kinds
{
	my $alter = 'ALTER TABLE {table:partition,!pending.parent} DETACH PARTITION {table}';

	# The server gives a partition's own partitions the bound as a check, on the wrong column if their
	# columns are numbered otherwise.
	my $concurrent = 'ALTER TABLE {table:partition,leaf,!pending.parent} DETACH PARTITION {table} CONCURRENTLY';

	return (
		_making(),
		[ 'detach',              1.5, $alter ],
		[ 'detach concurrently', 2,   $concurrent,                                       'outside' ],
		[ 'detach, interrupted', 4,   "SET statement_timeout = [[3|6|12]]; $concurrent", 'outside', 'interrupted' ],
		[ 'finalize',            1,   'ALTER TABLE {table:pending.parent} DETACH PARTITION {table} FINALIZE' ],
		[
			'detach and attach by an enum', 0.3,
			'ALTER TABLE {table:by_enum} DETACH PARTITION {enum_part_name};
			 ALTER TABLE {table} ATTACH PARTITION {enum_part}', 'stops'
		],
		[ 'move rows by an enum', 3, 'UPDATE {table:by_enum} SET {column:tag} = {value} WHERE {some_rows}', 'rows' ],
		[ 'rows while a detach is pending', 3, q{UPDATE {table:detaching} SET note = 'Pending' WHERE {some_rows}}, 'rows' ],
		[ 'truncate while a detach is pending', 1, 'TRUNCATE {table:detaching} CASCADE' ],
		[
			'alter while a detach is pending', 2,
			'ALTER TABLE {table:detaching} [[ADD {new_column} int DEFAULT {n}|RENAME TO {bare_table}|ADD CHECK (id >= 0)]]'
		],
		[ 'index while a detach is pending', 1, 'CREATE INDEX ON {table:detaching} (id)' ]);
}

1;
