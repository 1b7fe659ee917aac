# Statements on indexes. The concurrent ones are also interrupted, which leaves invalid indexes.
package DdlGate::Workload::Kinds::Indexes;

use strict;
use warnings;

sub kinds
{
	my $key     = '([[id|id DESC|{column}|id, {column:extra}|(id % 7)|md5(note)]]) [[|||WHERE id > {n}]]';
	my $timeout = 'SET statement_timeout = [[2|5|10|20]]';
	my $create  = "CREATE [[|||UNIQUE]] INDEX CONCURRENTLY [[|i{n}]] ON {table:leaf} $key";
	my $drop    = 'DROP INDEX CONCURRENTLY {index:free,!unique}';

	return (
		[ 'create',           2, "CREATE [[||UNIQUE]] INDEX [[|i{n}]] ON {table} $key" ],
		[ 'create, not btree', 1, 'CREATE INDEX ON {table} USING [[hash|brin]] (id)' ],
		[ 'drop',             3, 'DROP INDEX {index:free}' ],
		[ 'rename',           1, 'ALTER INDEX {index} RENAME TO i{n}' ],
		[ 'reindex',          1, 'REINDEX [[INDEX {index}|TABLE {table:leaf}]]' ],
		[ 'cluster', 1, '[[CLUSTER {table:leaf} USING|ALTER TABLE {table:leaf} CLUSTER ON]] {index.name}' ],
		[ 'set without cluster',       0.5, 'ALTER TABLE {table:leaf} SET WITHOUT CLUSTER' ],
		[ 'create concurrently',       2,   $create,                              'outside' ],
		[ 'create, interrupted',       2,   "$timeout; $create",                  'outside', 'interrupted' ],
		[ 'drop concurrently',         2,   $drop,                                'outside' ],
		[ 'drop, interrupted',         1,   "$timeout; $drop",                    'outside', 'interrupted' ],
		[ 'reindex concurrently',      1,   'REINDEX INDEX CONCURRENTLY {index}', 'outside' ],
		[ 'rebuild an invalid index',  1,   'REINDEX INDEX {index:invalid}' ],
		[ 'drop an invalid index',     1,   'DROP INDEX {index:invalid,free}' ]);
}

1;
