# Statements that change rows.
package DdlGate::Workload::Kinds::Rows;

use strict;
use warnings;

use DdlGate::Workload::Dice   qw(chance);
use DdlGate::Workload::Values qw(value_of);

# Too long to stay in its row, and too random to be compressed.
my $TOASTED = q{(SELECT string_agg(md5((g + {n})::text), '') FROM generate_series(1, 200) g)};

# The columns of the chosen table, and a query that fills them for each number n.
sub _columns_and_values
{
	my ($template) = @_;
	my $catalog    = $template->catalog;
	my @columns    = grep { $_->{is}{writable} && (!$_->{is}{extra} || $_->{is}{required} || chance(0.9)) }
	  $catalog->all(column => $template->object('table'));

	# The table may have been dropped while the catalog was read.
	$template->pick(@columns);
	return sprintf '(%s) SELECT %s', join(', ', map { $_->{sql} } @columns),
	  join ', ', map { $_->{is}{id} ? 'n' : value_of($catalog, $_->{link}, 'n') } @columns;
}

sub words
{
	return (filled => \&_columns_and_values);
}

sub kinds
{
	my $insert = 'INSERT INTO {table} {filled} FROM';

	return map { [ @{$_}, 'rows' ] } (
		[ 'insert one',  25, "$insert (VALUES ({n})) v (n) ON CONFLICT DO NOTHING" ],
		[ 'insert some', 35, "$insert generate_series({n}, least({n} + 30, 299), 3) n ON CONFLICT DO NOTHING" ],
		[ 'insert many', 6,  "$insert generate_series(0, 299) n ON CONFLICT DO NOTHING" ],
		[
			'insert duplicates', 5,
			'INSERT INTO {table:!keyed} {filled} FROM (VALUES ({n}), ({n}), ({n})) v (n)'
		],
		[
			'upsert', 6,
			q{INSERT INTO {table:keyed} {filled} FROM generate_series({n}, {n} + 5) n
			  ON CONFLICT (id) DO UPDATE SET note = 'Again'}
		],
		[
			'merge', 4,
			q{MERGE INTO {table} t USING generate_series({n}, {n} + 9) n ON t.id = n
			  WHEN MATCHED AND n % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET note = 'Merged'
			  WHEN NOT MATCHED THEN INSERT (id) VALUES (n)}
		],
		[ 'update', 25, 'UPDATE {table} SET {column:extra,writable} = [[{value}|{row_value}|NULL|DEFAULT]] WHERE {some_rows}' ],
		[ 'update every row',     2,  q{UPDATE {table} SET note = [[note|'All {n}']]} ],
		[ 'update the key',       8,  'UPDATE {table} SET id = (id + {n}) % 300 WHERE id % 50 = {n} % 50' ],
		[ 'update to TOAST',      8,  "UPDATE {table} SET note = $TOASTED WHERE id % 40 = {n} % 40" ],
		[ 'update beside TOAST',  5,  'UPDATE {table} SET {column:extra,writable} = {value} WHERE length(note) > 2000' ],
		[ 'update one duplicate', 4,  q{UPDATE ONLY {table:leaf} SET note = 'One' WHERE ctid = (SELECT max(ctid) FROM ONLY {table})} ],
		[ 'delete',               15, 'DELETE FROM {table} WHERE {some_rows}' ],
		[ 'delete many',          2,  'DELETE FROM {table} WHERE id > {n}' ],
		[ 'next value',           2,  q{SELECT nextval('{sequence}')} ]);
}

1;
