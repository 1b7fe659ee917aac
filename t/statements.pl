# What each kind of statement is: its operation, object type and base object, whether it is
# replicated, and how a list of objects is narrowed.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

my $node = new_server('source');

sql($node, <<'SQL');
CREATE SCHEMA s;
CREATE TABLE s.t (id serial PRIMARY KEY, a int CONSTRAINT positive CHECK (a > 0));
CREATE TABLE s.other (id int);
CREATE VIEW s.v AS SELECT 1 AS one;
CREATE INDEX i ON s.t (a);
CREATE SEQUENCE s.q;
CREATE DOMAIN s.d AS int CONSTRAINT small CHECK (VALUE < 9);
CREATE FUNCTION s.f(int) RETURNS int RETURN 1;
CREATE PROCEDURE s.p(a int, OUT b int) LANGUAGE sql AS 'SELECT 1';
CREATE ROLE r;
SELECT ddlgate.add_extract('ext', 'DDL INCLUDE ALL; TABLE s.*;');
SQL

# Each statement's objects, as "optype, objtype, objname" and "local" if it stays on the source.
sub described
{
	my ($setup, @statements) = @_;
	my $list = join ', ', map { quote_literal($_) } @statements;

	return split /\n/, sql($node, <<~"SQL");
		$setup;
		SELECT (SELECT string_agg(concat_ws(', ', optype, nullif(objtype, ''), nullif(objname, ''),
											CASE WHEN NOT included THEN 'local' END), '; ')
				FROM ddlgate.explain_ddl('ext', statement))
		FROM unnest(ARRAY[$list]) statement
		SQL
}

# Takes lines of "statement => description".
sub described_ok
{
	my ($name, $lines, $setup) = @_;
	my @cases = map { [ split /\s+=>\s+/ ] } split /\n/, $lines;
	my @found = described($setup // q{}, map { $_->[0] } @cases);

	return is_deeply({ map { $cases[$_][0] => $found[$_] } 0 .. $#cases },
		{ map { @{$_} } @cases }, $name);
}

# For each type of object: a name, and what follows it in CREATE and in ALTER.
my %OBJECT = (
	'ACCESS METHOD' => [ 'x',        'TYPE INDEX HANDLER h' ],
	'AGGREGATE'     => [ 's.x(int)', '(sfunc = f, stype = int)', 'OWNER TO r' ],
	'CAST'          => [ '(s.d AS text)', 'WITH INOUT', undef, 'd AS text' ],
	'COLLATION'     => [ 's.x', 'FROM "C"',                    'REFRESH VERSION' ],
	'CONVERSION'    => [ 's.x', q{FOR 'UTF8' TO 'LATIN1' FROM f}, 'OWNER TO r' ],
	'DOMAIN'        => [ 's.x', 'AS int',                      'SET NOT NULL' ],
	'EVENT TRIGGER' => [ 'x', 'ON sql_drop EXECUTE FUNCTION f()', 'DISABLE' ],
	'EXTENSION'            => [ 'x',   q{},                    'UPDATE' ],
	'FOREIGN DATA WRAPPER' => [ 'x',   'HANDLER h',            'NO HANDLER' ],
	'FOREIGN TABLE'        => [ 's.x', '(a int) SERVER y',     'ADD b int' ],
	'FUNCTION'             => [ 's.x()', 'RETURNS int RETURN 1', 'STRICT' ],
	'INDEX'                => [ 's.i', undef, 'SET (fillfactor = 50)', 's.t' ],
	'LANGUAGE'             => [ 'x',   'HANDLER h',   'OWNER TO r' ],
	'MATERIALIZED VIEW'    => [ 's.x', 'AS SELECT 1', 'SET WITHOUT CLUSTER' ],
	'OPERATOR'             => [ 's.+ (int, int)', undef, 'SET (restrict = f)', 's."+"' ],
	'OPERATOR CLASS'       => [ 's.x USING btree', undef, 'OWNER TO r' ],
	'OPERATOR FAMILY'      => [ 's.x USING btree', q{},   'DROP OPERATOR 1 (int, int)' ],
	'POLICY'               => [ 'x ON s.t', 'USING (true)', 'TO r', 's.t' ],
	'PROCEDURE'            => [ 's.x()',    'BEGIN ATOMIC END', 'SECURITY DEFINER' ],
	'PUBLICATION'          => [ 'x',        'FOR TABLE s.t',    'ADD TABLES IN SCHEMA s' ],
	'ROLE'                 => [ 'x',        'IN ROLE r',        'LOGIN' ],
	'ROUTINE'              => [ 's.x()',    undef,              'STRICT' ],
	'RULE'                 => [ 'x ON s.t', undef,              'RENAME TO y', 's.t' ],
	'SCHEMA'               => [ 's',   q{},                      'OWNER TO r', 's.*' ],
	'SEQUENCE'             => [ 's.x', 'AS int',                 'RESTART' ],
	'SERVER'               => [ 'x',   'FOREIGN DATA WRAPPER w', q{VERSION '2'} ],
	'STATISTICS'           => [ 's.x', 'ON id, a FROM s.t',      'SET STATISTICS 5' ],
	'TABLE'                => [ 's.x', '(a int)',                'ADD b int' ],
	'TABLESPACE'           => [ 'x',   q{LOCATION '/x'},         'SET (seq_page_cost = 2)' ],
	'TEXT SEARCH CONFIGURATION' => [ 's.x', '(copy = simple)', 'ADD MAPPING FOR word WITH simple' ],
	'TEXT SEARCH DICTIONARY'    => [ 's.x', '(template = simple)', '(accept = false)' ],
	'TEXT SEARCH PARSER'        => [ 's.x', '(start = f)',         'RENAME TO y' ],
	'TEXT SEARCH TEMPLATE'      => [ 's.x', '(lexize = f)',        'SET SCHEMA public' ],
	'TRANSFORM' => [ 'FOR s.d LANGUAGE sql', '(TO SQL WITH FUNCTION f)', undef, 'd LANGUAGE sql' ],
	'TRIGGER'   => [ 'x ON s.t', undef, 'DEPENDS ON EXTENSION e', 's.t' ],
	'TYPE'      => [ 's.x', 'AS (a int)', q{ADD VALUE 'v'} ],
	'USER MAPPING' => [ 'FOR r SERVER y', q{}, 'OPTIONS (DROP a)', 'r' ],
	'VIEW'         => [ 's.x', 'AS SELECT 1', 'OWNER TO r' ],
);

# A statement and its description for each command tag, but for those that %OBJECT supplies.
my %SAMPLE = map { /^(.*?): +(.*?) +=> (.*)/ ? ($1 => [ $2, $3 ]) : () } split /\n/, <<'TAGS';
ALTER DATABASE: ALTER DATABASE app SET work_mem = '8MB' => ALTER, DATABASE, app
ALTER DEFAULT PRIVILEGES: ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT ALL ON TABLES TO r => ALTER, DEFAULT PRIVILEGES, s.*
ALTER LARGE OBJECT: ALTER LARGE OBJECT 7 OWNER TO r => ALTER, LARGE OBJECT, 7, local
CLUSTER: CLUSTER s.t USING i => CLUSTER, TABLE, s.t, local
COMMENT: COMMENT ON TABLE s.t IS 'x' => COMMENT, TABLE, s.t
CREATE INDEX: CREATE INDEX x ON s.t (a) => CREATE, INDEX, s.t
CREATE OPERATOR: CREATE OPERATOR s.+ (function = f, rightarg = int) => CREATE, OPERATOR, s."+"
CREATE OPERATOR CLASS: CREATE OPERATOR CLASS s.x FOR TYPE int USING btree AS OPERATOR 1 < => CREATE, OPERATOR CLASS, s.x
CREATE RULE: CREATE RULE x AS ON INSERT TO s.t DO NOTIFY y => CREATE, RULE, s.t
CREATE TABLE AS: CREATE TABLE s.x AS TABLE s.t => CREATE, TABLE, s.x
CREATE TRIGGER: CREATE TRIGGER x AFTER INSERT ON s.t EXECUTE FUNCTION f() => CREATE, TRIGGER, s.t
DROP OWNED: DROP OWNED BY r => DROP, OWNED, r
GRANT: GRANT SELECT ON s.t TO r => GRANT, TABLE, s.t
GRANT ROLE: GRANT r TO y => GRANT, ROLE, r
IMPORT FOREIGN SCHEMA: IMPORT FOREIGN SCHEMA far FROM SERVER y INTO s => IMPORT, FOREIGN SCHEMA, s.*
REASSIGN OWNED: REASSIGN OWNED BY r TO y => REASSIGN, OWNED, r
REFRESH MATERIALIZED VIEW: REFRESH MATERIALIZED VIEW s.x => REFRESH, MATERIALIZED VIEW, s.x
REINDEX: REINDEX INDEX s.i => REINDEX, INDEX, s.t, local
REVOKE: REVOKE ALL ON ALL SEQUENCES IN SCHEMA s FROM r => REVOKE, SEQUENCE, s.*
REVOKE ROLE: REVOKE r FROM y => REVOKE, ROLE, r
SECURITY LABEL: SECURITY LABEL ON COLUMN s.t.a IS 'x' => SECURITY LABEL, COLUMN, s.t
SELECT INTO: SELECT 1 INTO s.x UNION SELECT 2 => CREATE, TABLE, s.x
TRUNCATE TABLE: TRUNCATE s.t => TRUNCATE, TABLE, s.t
TAGS

for my $type (keys %OBJECT)
{
	my ($name, $create, $alter, $base) = @{ $OBJECT{$type} };
	my %rest = (CREATE => $create, ALTER => $alter, DROP => q{});

	$base //= $name =~ s/[( ].*//r;
	$SAMPLE{"$_ $type"} = [ "$_ $type $name $rest{$_}", "$_, $type, $base" ]
	  for grep { defined $rest{$_} } keys %rest;
}

# The statements that never leave the source: each tag, and what completes it.
my %LOCAL = (
	'ALTER SUBSCRIPTION'  => 'x DISABLE',
	'ALTER SYSTEM'        => 'RESET ALL',
	'CALL'                => 'p()',
	'COPY'                => 't TO STDOUT',
	'CREATE SUBSCRIPTION' => q{x CONNECTION '' PUBLICATION y},
	'DELETE'              => 'FROM t',
	'DO'                  => q{''},
	'EXPLAIN'             => 'TABLE t',
	'INSERT'              => 'INTO t VALUES (1)',
	'MERGE'               => 'INTO t USING u ON true WHEN MATCHED THEN DELETE',
	'PREPARE'             => 'x AS TABLE t',
	'SET'                 => 'x = 1',
	'SET CONSTRAINTS'     => 'ALL DEFERRED',
	'UPDATE'              => 't SET a = 1',
	(map { $_ => q{'x'} } 'COMMIT PREPARED', 'LOAD', 'PREPARE TRANSACTION', 'ROLLBACK PREPARED'),
	(   map { $_ => 'x' } 'CREATE DATABASE', 'DROP DATABASE', 'DROP SUBSCRIPTION', 'LOCK TABLE',
		qw(DEALLOCATE EXECUTE FETCH LISTEN MOVE NOTIFY RELEASE RESET SAVEPOINT SHOW UNLISTEN)),
	(   map { $_ => q{} } 'DEALLOCATE ALL', 'START TRANSACTION',
		qw(ANALYZE BEGIN CHECKPOINT COMMIT ROLLBACK SELECT VACUUM),
		map { "DISCARD $_" } qw(ALL PLANS SEQUENCES TEMP)),
);
$SAMPLE{$_} = [ "$_ $LOCAL{$_}", "$_, local" ] for keys %LOCAL;
$SAMPLE{'CLOSE CURSOR'}     = [ 'CLOSE x',                      'CLOSE CURSOR, local' ];
$SAMPLE{'CLOSE CURSOR ALL'} = [ 'CLOSE ALL',                    'CLOSE CURSOR ALL, local' ];
$SAMPLE{'DECLARE CURSOR'}   = [ 'DECLARE x CURSOR FOR TABLE t', 'DECLARE CURSOR, local' ];

# Tags that the parser gives to no statement: they serve in messages, plans and event triggers.
my %NO_STATEMENT = map { $_ => 1 } '???', 'CLOSE', 'COPY FROM', 'DISCARD', 'LOGIN',
  (map { "ALTER $_" } 'ACCESS METHOD', 'CAST', 'TRANSFORM'),
  (map { "$_ CONSTRAINT" } qw(ALTER CREATE DROP)), 'CREATE ROUTINE',
  (map { "SELECT FOR $_" } 'KEY SHARE', 'NO KEY UPDATE', 'SHARE', 'UPDATE');

my ($headers) = run_command([ 'pg_config', '--includedir-server' ]);
my @tags = grep { !$NO_STATEMENT{$_} }
  slurp_file("$headers/tcop/cmdtaglist.h") =~ /^PG_CMDTAG\(\w+, "([^"]+)"/mg;

cmp_ok(scalar @tags, '>', 150, 'the server lists its command tags');
is_deeply([ grep { !$SAMPLE{$_} } @tags ], [], 'every command tag has a sample statement');
described_ok(
	'every command tag has a policy, an operation, an object type and a base object',
	join "\n", map { join ' => ', @{ $SAMPLE{$_} } } grep { $SAMPLE{$_} } @tags);

described_ok('a part of a table has that table as its base', <<'CASES');
DROP INDEX s.t_pkey                            => DROP, INDEX, s.t
CREATE INDEX ON s.t (a)                        => CREATE, INDEX, s.t
ALTER SEQUENCE s.t_id_seq RESTART              => ALTER, SEQUENCE, s.t
ALTER SEQUENCE s.q RESTART                     => ALTER, SEQUENCE, s.q
CREATE SEQUENCE s.x OWNED BY s.t.a             => CREATE, SEQUENCE, s.t
GRANT USAGE ON SEQUENCE s.t_id_seq, s.q TO r   => GRANT, SEQUENCE, s.t; GRANT, SEQUENCE, s.q
COMMENT ON INDEX s.i IS 'x'                    => COMMENT, INDEX, s.t
COMMENT ON CONSTRAINT positive ON s.t IS 'x'   => COMMENT, CONSTRAINT, s.t
COMMENT ON CONSTRAINT small ON DOMAIN s.d IS '' => COMMENT, CONSTRAINT, s.d
ALTER TABLE s.t RENAME CONSTRAINT positive TO p => ALTER, TABLE, s.t
ALTER TABLE s.t RENAME a TO b                  => ALTER, TABLE, s.t
CASES

described_ok('an object has its real type, whatever word the statement uses', <<'CASES');
ALTER TABLE s.v OWNER TO r      => ALTER, VIEW, s.v
GRANT SELECT ON s.v, s.t TO r   => GRANT, VIEW, s.v; GRANT, TABLE, s.t
ALTER TYPE s.d OWNER TO r       => ALTER, DOMAIN, s.d
DROP ROUTINE s.f, s.p           => DROP, FUNCTION, s.f; DROP, PROCEDURE, s.p
CREATE USER x                   => CREATE, ROLE, x
CASES

described_ok('IF EXISTS that finds nothing stays local', <<'CASES');
DROP TABLE IF EXISTS s.x, s.t                  => DROP, TABLE, s.x, local; DROP, TABLE, s.t
DROP FUNCTION IF EXISTS s.f(text), s.f(int4)   => DROP, FUNCTION, s.f, local; DROP, FUNCTION, s.f
DROP PROCEDURE IF EXISTS s.p(int, int), s.p(int) => DROP, PROCEDURE, s.p; DROP, PROCEDURE, s.p
DROP FUNCTION IF EXISTS s.f(s.t.a%TYPE)        => DROP, FUNCTION, s.f
DROP TRIGGER IF EXISTS x ON s.t                => DROP, TRIGGER, s.t, local
DROP ROLE IF EXISTS x, r                       => DROP, ROLE, x, local; DROP, ROLE, r
DROP SCHEMA IF EXISTS x, s                     => DROP, SCHEMA, x.*, local; DROP, SCHEMA, s.*
ALTER TABLE IF EXISTS s.x ADD a int            => ALTER, TABLE, s.x, local
ALTER TABLE s.t DROP CONSTRAINT IF EXISTS x    => ALTER, TABLE, s.t
CASES

described_ok('ddlgate and other databases stay local', <<'CASES');
GRANT SELECT ON ddlgate.status, s.t TO r    => GRANT, VIEW, ddlgate.status, local; GRANT, TABLE, s.t
DROP EXTENSION ddlgate                      => DROP, EXTENSION, ddlgate, local
COMMENT ON SCHEMA ddlgate IS 'x'            => COMMENT, SCHEMA, ddlgate.*, local
GRANT CONNECT ON DATABASE app, postgres TO r => GRANT, DATABASE, app; GRANT, DATABASE, postgres, local
ALTER ROLE r IN DATABASE postgres RESET ALL => ALTER, ROLE, r, local
ALTER DATABASE app RENAME TO x              => ALTER, DATABASE, app, local
ALTER SUBSCRIPTION x OWNER TO r             => ALTER, SUBSCRIPTION, x, local
CASES

described_ok('temporary objects stay local, said so or not',
	<<'CASES', 'SET search_path = s; CREATE TEMP TABLE other (id int PRIMARY KEY)');
DROP TABLE other, s.other                  => DROP, TABLE, pg_temp.other, local; DROP, TABLE, s.other
DROP INDEX other_pkey                      => DROP, INDEX, pg_temp.other, local
CREATE VIEW x AS TABLE other               => CREATE, VIEW, s.x, local
CREATE VIEW x AS WITH other AS (TABLE t) TABLE other => CREATE, VIEW, s.x
CREATE TABLE x (LIKE other)                => CREATE, TABLE, s.x
CREATE FUNCTION x(other.id%TYPE) RETURNS int RETURN 1 => CREATE, FUNCTION, s.x
CREATE FUNCTION x(other) RETURNS int RETURN 1 => CREATE, FUNCTION, s.x, local
CASES

described_ok('so does what is created while pg_temp leads the path',
	'CREATE TYPE x AS ENUM () => CREATE, TYPE, pg_temp.x, local',
	'SET search_path = absent, pg_temp, s');

sub final_statement
{
	my ($statement) = @_;

	return sql($node,
		    'SELECT DISTINCT final_statement FROM ddlgate.explain_ddl(\'ext\', '
		  . quote_literal($statement)
		  . ') WHERE included');
}

sql($node, q{SELECT ddlgate.set_params('ext', 'DDL INCLUDE ALL EXCLUDE OBJNAME x*; TABLE s.*;')});
for (split /\n/, <<'CASES')
DROP TABLE s.x1, s.a, s.x2, s.b, x3 CASCADE        => DROP TABLE s.a, s.b CASCADE
DROP TABLE /* a, b */ "x,1",U&"\0061" UESCAPE '\', x => DROP TABLE /* a, b */ U&"\0061" UESCAPE '\'
DROP TABLE a, x.cascade.x RESTRICT                 => DROP TABLE a RESTRICT
DROP FUNCTION x(int, numeric(3, 1)), a(int, int), x()CASCADE => DROP FUNCTION a(int, int) CASCADE
GRANT SELECT (a, b), UPDATE ON x, a, x2 TO r, y    => GRANT SELECT (a, b), UPDATE ON a TO r, y
GRANT x, a TO x, y                                 => GRANT a TO x, y
DROP ROLE a, x                                     => DROP ROLE a
CASES
{
	my ($statement, $narrowed) = split /\s+=>\s+/;

	is(final_statement($statement), $narrowed, "narrowed: $statement");
}

is( final_statement('GRANT a TO SESSION_USER'),
	'GRANT a TO postgres',
	'SESSION_USER as a role is spelled out');
is( final_statement('ALTER TABLE s.t ADD b name DEFAULT session_user'),
	'ALTER TABLE s.t ADD b name DEFAULT session_user',
	'in an expression it is not');
is( final_statement('ALTER FUNCTION s.f SET search_path FROM CURRENT SET work_mem FROM CURRENT'),
	q{ALTER FUNCTION s.f SET search_path TO '$user', 'public' SET work_mem TO '4MB'},
	'FROM CURRENT is spelled out');

done_testing();
