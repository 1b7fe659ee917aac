# Quotes, dots, blanks, newlines and non-ASCII letters stay part of a name, wherever it is used.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $ODD = qq{a"b'c.d e\\f;--%s*\$\$ \xC3\xA9=};

sub identifier
{
	my ($name) = @_;

	return q{"} . ($name =~ s/"/""/gr) . q{"};
}

sub conninfo_value
{
	my ($value) = @_;

	return q{'} . ($value =~ s/(['\\])/\\$1/gr) . q{'};
}

my @utf8   = (initdb => [ '--encoding=UTF8', '--locale=C' ]);
my $source = new_server('source', @utf8);
my $target = new_server('target', @utf8);

# pg_dump refuses a newline in the name of a database.
my ($source_db, $target_db, $login) = map { "$_ $ODD" } qw(source target login);
my ($role, $schema, $moved, $table, $column, $type) =
  map { identifier("$_\n\\. $ODD") } qw(role schema moved table column type);
my %databases = (source_db => $source_db, target_db => $target_db);

for my $side ([ $source, $source_db ], [ $target, $target_db ])
{
	my ($node, $database) = @{$side};

	sql($node, 'CREATE DATABASE ' . identifier($database));
	sql($node, 'CREATE EXTENSION ddlgate', $database);
}
sql($source,
	'CREATE ROLE ' . identifier($login) . ' LOGIN REPLICATION BYPASSRLS IN ROLE pg_read_all_data');
my $conninfo = $source->connstr($source_db) . ' user=' . conninfo_value($login);

sql($source, <<~"SQL", $source_db);
	CREATE ROLE $role PASSWORD 'x';
	CREATE SCHEMA $schema AUTHORIZATION $role;
	SET ROLE $role;
	CREATE TYPE $schema.$type AS ENUM ('a');
	CREATE TABLE $schema.$table ($column serial PRIMARY KEY, $type $schema.$type);
	COMMENT ON COLUMN $schema.$table.$column IS 'loaded';
	INSERT INTO $schema.$table ($type) VALUES ('a'), ('a');
	SQL
replicate($source, $target, %databases, conninfo => $conninfo, initial_load => 'all');
same_ok($source, $target, 'in the initial load', %databases);

sql($source, <<~"SQL", $source_db);
	ALTER DATABASE @{[ identifier($source_db) ]} SET work_mem = '5MB';
	CREATE SCHEMA $moved AUTHORIZATION $role;
	ALTER ROLE $role PASSWORD 'y';
	SET ROLE $role;
	SET search_path = $schema;
	INSERT INTO $table ($type) VALUES ('a');
	UPDATE $table SET $column = 10 WHERE $column = 1;
	DELETE FROM $table WHERE $column = 2;
	ALTER TABLE $table ADD $role float8 DEFAULT random(), ADD $moved timestamptz DEFAULT now();
	CREATE INDEX CONCURRENTLY $column ON $table ($role);
	CREATE TABLE $moved.$table AS TABLE $table;
	UPDATE $moved.$table SET $role = 0;
	ALTER TABLE $moved.$table ADD PRIMARY KEY ($column);
	CREATE MATERIALIZED VIEW $role AS SELECT $table.$column FROM $table;
	CREATE TEMPORARY TABLE $schema ($column int DEFAULT 1);
	CREATE TABLE $moved (LIKE $schema INCLUDING ALL);
	INSERT INTO $moved DEFAULT VALUES;
	TRUNCATE $moved;
	DROP TABLE $schema, $moved;
	SQL
same_ok($source, $target, 'in the stream', %databases);

sql($target, "DELETE FROM $schema.$table", $target_db);
sql($target, 'SELECT ddlgate.reload_table($$rep$$, ' . quote_literal("$schema.$table") . ')',
	$target_db);
same_ok($source, $target, 'in reload_table', %databases);

# As the target of a mapping, and as run_as.
my $renamed = identifier("renamed $ODD" =~ tr/*//dr);
sql($target, "CREATE SCHEMA $renamed AUTHORIZATION $role");
replicate(
	$source, $target,
	extract  => "DDL INCLUDE MAPPED\nTABLE public.*;",
	replicat => "MAP public.*, TARGET $renamed.*;",
	run_as   => "role\n\\. $ODD");
sql($source, <<~"SQL");
	CREATE TABLE $table ($column serial PRIMARY KEY);
	INSERT INTO $table DEFAULT VALUES;
	ALTER TABLE $table RENAME $column TO $type;
	SQL
sync($target);
is(sql($target, "SET ROLE $role; SELECT $type FROM $renamed.$table"), 1, 'in mapping and run_as');

done_testing();
