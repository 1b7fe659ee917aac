# Statements on whole tables, and on the views, sequences and schemas around them.
package DdlGate::Workload::Kinds::Tables;

use strict;
use warnings;

sub words
{
	return (
		bare_table   => sub { $_[0]->expand('{new_table}') =~ s/\A\w+[.]//r },
		new_view     => sub { $_[0]->new_name(['view'],     qw(v0 v1)) },
		new_sequence => sub { $_[0]->new_name(['sequence'], qw(q0 q1)) },
		columns      => sub { $_[0]->expand('note text, c0 {type}, c1 {type2}') });
}

sub _making
{
	return (
		[ 'create',         3, 'CREATE TABLE {new_table} (id [[int|bigint]] PRIMARY KEY[[||| DEFERRABLE]], {columns})' ],
		[ 'create keyless', 2, 'CREATE TABLE {new_table} ({columns}, id int)' ],
		[
			'create by search_path', 1,
			'SET LOCAL search_path = {schema}; CREATE TABLE {bare_table} (id int UNIQUE, {columns}, c2 serial)'
		],
		[ 'like', 2, 'CREATE TABLE {new_table} (LIKE {table} [[INCLUDING ALL|INCLUDING INDEXES|INCLUDING DEFAULTS|]])' ],
		[
			'like a temporary table', 1,
			'CREATE TEMP TABLE model (id int PRIMARY KEY, {columns});
			 CREATE TABLE {new_table} (LIKE model INCLUDING ALL); DROP TABLE model'
		],
		[ 'create as', 2, 'CREATE TABLE {new_table} AS SELECT * FROM {table} [[WHERE {some_rows}|LIMIT 50|WITH NO DATA]]' ],
		[ 'select into', 1, 'SELECT id, note, random() AS c0, now() AS c1 INTO {new_table} FROM {table} LIMIT 50' ],
		[ 'create a child', 1, 'CREATE TABLE {new_table} (c6 int) INHERITS ({table:plain})', 'reorders' ],
		[ 'drop',           5, 'DROP TABLE {table:top} CASCADE' ],
		[ 'truncate',       2, 'TRUNCATE {table}[[|, {table2}]] [[|RESTART IDENTITY]] CASCADE' ]);
}

sub _naming
{
	return (
		[ 'rename',     2, 'ALTER TABLE {table} RENAME TO {bare_table}' ],
		[ 'set schema', 2, 'ALTER TABLE {table} SET SCHEMA {schema}' ],
		[
			'swap', 2,
			'ALTER TABLE {table} RENAME TO swapped; ALTER TABLE {table2} RENAME TO {table.name};
			 ALTER TABLE {table.schema}.swapped RENAME TO {table2.name}'
		],
		[
			'replace with a copy', 1,
			'CREATE TABLE {table:plain.schema}.fresh (LIKE {table} INCLUDING INDEXES);
			 INSERT INTO {table.schema}.fresh TABLE {table}; DROP TABLE {table} CASCADE;
			 ALTER TABLE {table.schema}.fresh RENAME TO {table.name}'
		],
		[ 'rename a schema', 0.4, 'ALTER SCHEMA {schema} RENAME TO s{n}', 'exclusive', 'rename' ],
		[
			'swap schemas', 0.4,
			'ALTER SCHEMA {schema} RENAME TO swapped; ALTER SCHEMA {schema2} RENAME TO {schema};
			 ALTER SCHEMA swapped RENAME TO {schema2}', 'exclusive'
		]);
}

sub _altering
{
	return (
		[
			'inherit', 1,
			'CREATE TABLE {new_table} (LIKE {table:plain} INCLUDING ALL); ALTER TABLE {new_table} INHERIT {table}',
			'reorders'
		],
		[ 'no inherit', 1, 'ALTER TABLE {table:child} NO INHERIT {table.parent}' ],
		[
			'of a type', 0.5,
			'CREATE TYPE public.shape AS (id int, note text); CREATE TABLE {new_table} (id int, note text);
			 ALTER TABLE {new_table} OF public.shape; INSERT INTO {new_table} VALUES ({n});
			 ALTER TABLE {new_table} NOT OF; DROP TYPE public.shape'
		],
		[ 'set unlogged', 0.5, 'ALTER TABLE {table:plain} SET UNLOGGED' ],
		[ 'set logged',   2,   'ALTER TABLE {table:unlogged} SET LOGGED' ],
		[ 'options', 1, 'ALTER TABLE {table:leaf} [[SET (fillfactor = 50)|SET (toast_tuple_target = 128)|RESET (fillfactor)]]' ],
		[ 'storage', 1, 'ALTER TABLE {table:leaf} SET [[ACCESS METHOD heap|TABLESPACE pg_default|WITHOUT OIDS]]' ],
		[ 'replica identity', 1, 'ALTER TABLE {table:leaf} REPLICA IDENTITY [[FULL|DEFAULT|USING INDEX {index:unique.name}]]' ],
		[ 'row security', 1, 'ALTER TABLE {table} [[ENABLE|DISABLE|FORCE|NO FORCE]] ROW LEVEL SECURITY', 'superuser' ],
		[ 'policy',  0.5, '[[CREATE POLICY p ON {table} USING (id >= 0)|DROP POLICY IF EXISTS p ON {table}]]' ],
		[ 'owner',   1,   'ALTER TABLE {table} OWNER TO [[maker|postgres]]', 'superuser' ],
		[ 'grant',   1,   '[[GRANT SELECT, UPDATE (note) ON {table} TO|REVOKE ALL ON {table} FROM]] PUBLIC' ],
		[ 'comment', 1,   q{COMMENT ON [[TABLE {table}|COLUMN {table}.{column}]] IS 'it''s {n}'} ],
		[ 'vacuum',  1,   'VACUUM [[|FULL|ANALYZE]] {table}', 'outside' ]);
}

sub kinds
{
	return (
		_making(), _naming(), _altering(),
		[ 'create a view',     0.5, 'CREATE VIEW {new_view} AS SELECT note FROM {table}' ],
		[ 'drop a view',       0.5, 'DROP VIEW {view}' ],
		[ 'create a sequence', 0.5, 'CREATE SEQUENCE {new_sequence} [[|CACHE 5|OWNED BY NONE]]' ],
		[ 'alter a sequence',  0.5, 'ALTER SEQUENCE {sequence} [[RESTART|INCREMENT 3|RENAME TO q2]]' ]);
}

1;
