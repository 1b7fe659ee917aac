# Compares two databases without asking ddlgate: each is described as lines of text, by pg_dump
# and by plain queries, and the descriptions are compared.
package DdlGate::Compare;

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use IPC::Run ();

our @EXPORT_OK = qw(differences);

# Unlogged tables' rows are not replicated, nor are those that an extension's script owns.
my $RELATIONS = <<'SQL';
SET search_path = '';
SET timezone = UTC;
SET datestyle = ISO;
SET intervalstyle = postgres;
SET extra_float_digits = 3;
SET bytea_output = hex;
SET client_encoding = UTF8;
\set relations '(SELECT c.oid AS id, c.oid::regclass::text AS name, c.* FROM pg_class c'
\set relations :relations ' WHERE c.oid >= 16384 AND relpersistence = ''p'''
\set relations :relations ' AND relnamespace::regnamespace::text <> ''ddlgate'''
\set relations :relations ' AND (c.tableoid, c.oid, ''e'') NOT IN'
\set relations :relations ' (SELECT classid, objid, deptype FROM pg_depend)) r'
SQL

# Each side refreshes its own materialized views, so only their sizes must agree. An enum is
# hashed by OID, so a table that is partitioned by such a hash is compared as a whole.
my $ROWS = <<'SQL';
WITH by_enum AS (
  SELECT partrelid FROM pg_partitioned_table JOIN pg_opclass c ON c.oid = ANY (partclass)
  WHERE partstrat = 'h' AND opcname = 'enum_ops')
SELECT format($$SELECT format('%%s: %%s rows, checksum %%s', %L, count(*),
                  sum(('x' || left(md5(convert_to(ROW(%s)::text, 'UTF8')), 15))::bit(60)::int8))
                FROM %s %s$$, name, columns, CASE WHEN relkind <> 'p' THEN 'ONLY' END, name)
FROM :relations,
     LATERAL (SELECT string_agg(quote_ident(attname), ',' ORDER BY attname) AS columns
              FROM pg_attribute
              WHERE attrelid = id AND relkind <> 'm' AND attnum > 0 AND NOT attisdropped) a
WHERE relkind = 'r' AND NOT EXISTS (SELECT FROM pg_partition_ancestors(id) WHERE relid IN (TABLE by_enum))
   OR relkind = 'm' AND relispopulated OR id IN (TABLE by_enum) \gexec
SQL

# A source's keyless tables have REPLICA IDENTITY FULL, so it is compared only for the others.
my $IDENTITIES = <<'SQL';
SELECT name || ': replica identity full' FROM :relations
WHERE relreplident = 'f' AND id IN (SELECT indrelid FROM pg_index WHERE indisprimary AND indimmediate);
SQL

my $ROLES = <<'SQL';
SELECT 'role ' || (to_jsonb(a) - 'oid')::text || coalesce(shobj_description(oid, 'pg_authid'), '')
FROM pg_authid a WHERE oid >= 16384 AND rolname <> :'login';
SELECT DISTINCT format('%s is in %s, admin %s', member::regrole, roleid::regrole, admin_option)
FROM pg_auth_members WHERE member >= 16384 AND pg_get_userbyid(member) <> :'login';
SELECT format('settings of %s, in this database %s: %s', setrole::regrole, setdatabase <> 0, setconfig)
FROM pg_db_role_setting LEFT JOIN pg_database d ON d.oid = setdatabase
WHERE setdatabase = 0 OR datname = current_database();
SELECT format('database of %s: %s', datdba::regrole, shobj_description(oid, 'pg_database'))
FROM pg_database WHERE datname = current_database();
SELECT 'database grant ' || unnest(coalesce(datacl, acldefault('d', datdba)))::text
FROM pg_database WHERE datname = current_database();
SQL

# How far each sequence's next value lies in its own direction.
my $SEQUENCES = <<'SQL';
SELECT format($$SELECT %s * (last_value + CASE WHEN is_called THEN %s ELSE 0.0 END), %s, %L FROM %s$$,
              sign(seqincrement::numeric), seqincrement, abs(seqincrement::numeric), name, name)
FROM :relations JOIN pg_sequence ON seqrelid = id WHERE NOT seqcycle \gexec
SQL

sub _query
{
	my ($side, $script) = @_;

	return split /\n/, $side->{node}->safe_psql($side->{db}, $RELATIONS . $script);
}

# pg_dump's statements, each on one line.
sub _definitions
{
	my ($side, $pg_dump) = @_;
	my @options = qw(--schema-only --no-subscriptions --exclude-schema=ddlgate --encoding=UTF8);

	IPC::Run::run([ $pg_dump, @options, $side->{node}->connstr($side->{db}) ],
		'>', \my $dump)
	  or croak 'pg_dump failed on ' . $side->{node}->name;
	$dump =~ s/^(?:--|\\(?:un)?restrict ).*//mg;
	$dump =~ s/^ALTER TABLE ONLY [^;]* REPLICA IDENTITY FULL;$//mg;

	# A concurrent detach can leave a constraint that names the former parent by its OID.
	$dump =~ s/(?<=satisfies_hash_partition[(])'\d+'::oid/parent/g;
	return grep { length } map { s/\A\s+|\s+\z//agr =~ s/\n\s*/ /agr } split /(?<=;)\n\n/, $dump;
}

# Takes out of a statement what only some versions print.
sub _for_any_version
{
	my ($statement) = @_;

	# pg_dump 18.6 adds this to each column that it reads from an older server.
	$statement =~ s/ ?ALTER (?:FOREIGN )?TABLE ONLY (?:"[^"]*"|[^";])* SET \(pg_attver=\d+\);//g;
	$statement =~ s/pg_attver=\d+, |, pg_attver=\d+//g;

	# NOT NULL has a name since 18, and a view of one table leaves its columns unqualified since 16.
	$statement =~ s/ CONSTRAINT \w+_not_null\d* NOT NULL/ NOT NULL/g;
	if (my ($table) = $statement =~ /\ACREATE [A-Z ]*VIEW .* FROM \w+[.](\w+)/)
	{
		$statement =~ s/(?<=[ (])$table[.]//g;
	}
	return $statement;
}

# An attribute that was added to a type prints as a bare NULL in older ROW() expressions. Once those
# have been dumped and restored, it has a cast.
sub _without_casts_of_null
{
	my ($statement) = @_;
	my $cast = qr/::[\w."]+(?: with(?:out)? time zone| precision| varying)?(?:\[\])?/;

	1 while $statement =~ s/\bNULL$cast|[(]NULL[)]$cast/NULL/g;
	return $statement;
}

sub _sequences
{
	my ($side) = @_;

	return map { /\A(-?\d+)[.\d]*[|](\d+)[|](.*)/ ? ($3 => { next => $1, step => $2 }) : () } _query($side, $SEQUENCES);
}

# The lines that only the source (-) or only the target (+) has. A side is { node, db }, and the
# target may also be marked as loaded. $login is a role that need not be on both.
sub differences
{
	my ($source, $target, $login) = @_;
	my ($older, $newer) = sort { $a->pg_version <=> $b->pg_version } $source->{node}, $target->{node};
	my $describe = sub {
		my ($side) = @_;
		my @definitions = _definitions($side, $newer->installed_command('pg_dump'));

		@definitions = map { _for_any_version($_) } @definitions if $older->pg_version < $newer->pg_version;
		@definitions = map { _without_casts_of_null($_) } @definitions if $target->{loaded};
		return @definitions, _query($side, "\\set login $login\n$ROWS$IDENTITIES$ROLES");
	};
	my %surplus;

	$surplus{$_}++ for $describe->($source);
	$surplus{$_}-- for $describe->($target);

	my %wanted  = _sequences($source);
	my %reached = _sequences($target);

	# One with a step keeps to its own values, and must only be past the last that the source gave.
	my @behind = grep { $reached{$_} && $wanted{$_}{next} - $reached{$_}{next} >= $wanted{$_}{step} } sort keys %wanted;

	return (map { ($surplus{$_} > 0 ? '- ' : '+ ') . $_ } grep { $surplus{$_} } sort keys %surplus),
	  map { "sequence $_ is behind: $reached{$_}{next} < $wanted{$_}{next}" } @behind;
}

1;
