# Which names of a statement a replicat maps, and to what, as explain_ddl shows it.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $node = new_server('both');

sql($node, 'CREATE DATABASE origin');
sql($node, 'CREATE EXTENSION ddlgate', 'origin');
replicate($node, $node, source_db => 'origin');
sync($node);
sql($node, 'CREATE SCHEMA a; CREATE SCHEMA b');

sub explain_query
{
	my ($statement) = @_;

	return sprintf q{SELECT final_statement FROM ddlgate.explain_ddl('rep', %s, 'a') LIMIT 1;},
	  quote_literal($statement);
}

sub set_params
{
	my ($params) = @_;

	return sql($node, sprintf q{SELECT ddlgate.set_params('rep', %s)}, quote_literal($params));
}

# Takes a statement a line, in which [this|that] is "this" on the source and "that" on the target.
# Unqualified names are in schema a.
sub mapped_ok
{
	my ($name, $params, $lines) = @_;
	my @cases   = split /\n/, $lines;
	my $choice  = qr/\[([^][|]*)\|([^][|]*)\]/;
	my @written = map { s/$choice/$1/gr } @cases;

	set_params($params);
	return is_deeply([ split /\n/, sql($node, join "\n", map { explain_query($_) } @written) ],
		[ map { s/$choice/$2/gr } @cases ], $name);
}

sub refused_ok
{
	my ($name, $params, $statement, $message) = @_;

	set_params($params);
	return like(sql_error($node, explain_query($statement)), $message, $name);
}

mapped_ok(
	'the base object and its new name go by their MAP, before MAPSESSIONSCHEMA',
	'MAP a.t_*, TARGET b.old_*; MAP a.t_y, TARGET b.why; DDLOPTIONS MAPSESSIONSCHEMA a, TARGET z',
	<<'CASES');
CREATE TABLE [t_x|b.old_t_x] (a int)
ALTER TABLE [a.t_x|b.old_t_x] RENAME TO [t_y|why]
DROP TABLE [t_y|b.why], [unmapped|z.unmapped], a.unmapped
CASES

my $DERIVED = <<'CASES';
CREATE INDEX [i|old_i] ON [a.t|b.old_t] (i)
CREATE TRIGGER [t|old_t] AFTER INSERT ON [t|b.old_t] EXECUTE FUNCTION [t|b.old_t]('t')
ALTER TRIGGER [g|old_g] ON [t|b.old_t] RENAME TO [h|old_h]
ALTER TABLE [t|b.old_t] CLUSTER ON [i|old_i], DISABLE TRIGGER [g|old_g], DROP CONSTRAINT c
CASES
mapped_ok('an index or trigger takes the object name of its own MAP',
	'MAP a.*, TARGET b.old_*;', $DERIVED);
mapped_ok(
	'but not under NOMAPDERIVED',
	'MAP a.*, TARGET b.old_*; DDLOPTIONS NOMAPDERIVED',
	$DERIVED =~ s/\[(\w)\|old_\w\]/$1/gr);
mapped_ok('and it stays with its table',
	'MAP a.t, TARGET b.t; MAP a.i, TARGET z.j;', 'CREATE INDEX [i|j] ON [t|b.t] (x)');

my $SESSION = 'MAP a.v, TARGET b.v; MAP a.t, TARGET b.u; DDLOPTIONS MAPSESSIONSCHEMA a, TARGET z';
mapped_ok('another unqualified name goes by MAPSESSIONSCHEMA first, a qualified one by its MAP',
	$SESSION, 'CREATE VIEW [v|b.v] AS TABLE [t|z.t] UNION TABLE [a.t|b.u] UNION TABLE a.w');
mapped_ok('MAPSCHEMAS moves the qualified names that have no MAP',
	"$SESSION, MAPSCHEMAS", 'CREATE VIEW [v|b.v] AS TABLE [a.t|b.u] UNION TABLE [a.w|z.w]');
mapped_ok('an unqualified name without either is still the same object',
	'MAP a.*, TARGET b.*; MAPEXCLUDE a.kept', 'CREATE VIEW [v|b.v] AS TABLE [kept|a.kept]');

my $TWO = 'MAP a.*, TARGET c.*; MAP m.*, TARGET n.*;';
mapped_ok('a table in the query of CREATE TABLE AS follows the new table, failing all else',
	$TWO, <<'CASES');
CREATE TABLE [a.t|c.t] AS SELECT * FROM [m.t|n.t], [b.t|c.t] x, pg_class
SELECT * INTO [a.t|c.t] FROM [b.u|c.u]
CREATE TABLE z.t AS TABLE b.t
CREATE MATERIALIZED VIEW [a.t|c.t] AS TABLE b.t
CASES
mapped_ok(
	'under NOMAPDERIVED it is unchanged',
	"$TWO DDLOPTIONS NOMAPDERIVED",
	'CREATE TABLE [a.t|c.t] AS SELECT * FROM m.t, b.t x');
mapped_ok(
	'IGNOREMAPPING changes nothing',
	"$TWO DDLOPTIONS IGNOREMAPPING",
	'CREATE TABLE t (LIKE a.u)');

mapped_ok('names are mapped wherever they stand', 'MAP a.*, TARGET b.*;', <<'CASES');
CREATE TABLE [t|b.t] (id serial, c [ty|b.ty][] COLLATE [co|b.co] REFERENCES [u|b.u], LIKE [v|b.v]) INHERITS ([w|b.w])
CREATE TABLE [p|b.p] PARTITION OF [t|b.t] FOR VALUES IN ([f|b.f](1)) PARTITION BY LIST (x [ops|b.ops])
CREATE TABLE [t|b.t] OF [ty|b.ty] (EXCLUDE ([f|b.f](x) WITH OPERATOR([a.&&|b.&&])))
ALTER TABLE [t|b.t] ALTER x ADD GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME [a.s|b.s])
ALTER TABLE [t|b.t] ALTER x TYPE [ty|b.ty] USING [f|b.f](x), NO INHERIT [u|b.u]
ALTER TABLE [t|b.t] DETACH PARTITION [p|b.p]
ALTER TABLE [z.t|z.t] SET SCHEMA [a|b]
ALTER SEQUENCE [s|b.s] OWNED BY [t|b.t].t
CREATE FUNCTION [f|b.f](x [t|b.t].x%TYPE) RETURNS TABLE (t [t|b.t]) SET search_path = [a|b], ['a'|'b'], public BEGIN ATOMIC DELETE FROM [t|b.t] RETURNING t; END
CREATE AGGREGATE [g|b.g] ([ty|b.ty]) (sfunc = [f|b.f], stype = [ty|b.ty], initcond = 'f')
CREATE OPERATOR [===|b.===] (leftarg = [ty|b.ty], rightarg = int, function = [f|b.f], commutator = ===)
CREATE TYPE [r|b.r] AS RANGE (subtype = [ty|b.ty], multirange_type_name = [m|b.m])
CREATE CAST ([ty|b.ty] AS text) WITH FUNCTION [f|b.f]([ty|b.ty])
CREATE RULE t AS ON INSERT TO [t|b.t] DO (UPDATE [u|b.u] SET t = new.t; NOTIFY t)
CREATE STATISTICS [s|b.s] ON s, t FROM [t|b.t]
CREATE PUBLICATION a FOR TABLE [t|b.t] WHERE (a > 0), TABLES IN SCHEMA [a|b]
CREATE SCHEMA [a|b] CREATE VIEW [v|b.v] AS TABLE [t|b.t] CREATE TABLE [t|b.t] (a int)
CREATE SCHEMA[| b] AUTHORIZATION a
CREATE EXTENSION a SCHEMA [a|b]
ALTER EXTENSION a ADD OPERATOR CLASS [btree|b.btree] USING btree
ALTER TEXT SEARCH CONFIGURATION [c|b.c] ALTER MAPPING FOR word WITH [word|b.word], simple
ALTER DEFAULT PRIVILEGES FOR ROLE a IN SCHEMA [a|b] GRANT ALL ON TABLES TO a
GRANT USAGE ON SCHEMA [a|b] TO a
COMMENT ON COLUMN [t|b.t].t IS 't'
COMMENT ON POLICY t ON [t|b.t] IS 'a.t'
DROP TABLE [origin.a.t|b.t], [A . "u"|b.u], [U&"\0076"|b.v], [cascade|b.cascade] CASCADE
ALTER ROLE a IN DATABASE [origin|app] SET search_path = "$user", [a|b]
CASES

mapped_ok('in the syntax of newer versions too', 'MAP a.*, TARGET b.*;', <<'CASES') if $node->pg_version >= 18;
ALTER TABLE [t|b.t] ALTER x SET EXPRESSION AS ([f|b.f](y)), ALTER CONSTRAINT t NOT ENFORCED, ADD NOT NULL y
CREATE STATISTICS ON x, ([f|b.f](y)) FROM [t|b.t]
CREATE VIEW [v|b.v] AS SELECT json_array(TABLE [t|b.t]) FROM json_table([f|b.f](), '$' COLUMNS (t [ty|b.ty])) t
CREATE FUNCTION [f|b.f]() RETURNS int BEGIN ATOMIC MERGE INTO [t|b.t] USING [u|b.u] ON true WHEN MATCHED THEN DELETE RETURNING WITH (OLD AS o) [g|b.g](o.x); END
CASES

mapped_ok('so are literals that name an object', 'MAP a.*, TARGET b.*;', <<'CASES');
ALTER TABLE [t|b.t] ALTER x SET DEFAULT nextval(['a.s'|'b.s']) + nextval([$$S$$|'b.s']::text)
CREATE VIEW [v|b.v] AS SELECT ['a."T x"'|'b."T x"']::regclass, regtype '[a.ty|b.ty][]', 'integer'::regtype, '1259'::regclass
CREATE VIEW [v|b.v] AS SELECT CAST('[f|b.f](int, [a.ty|b.ty])' AS regprocedure), '[a|b]'::regnamespace
CREATE VIEW [v|b.v] AS SELECT to_tsvector('[a.c|b.c]', 'a.c'), to_tsvector('a.c'), to_tsvector('english', 'x')
CREATE TABLE [t|b.t] (r regclass DEFAULT '[a.t|b.t]', s text DEFAULT 'a.t')
CASES

mapped_ok('columns, aliases, CTEs, strings and comments are left alone',
	'MAP a.t, TARGET b.u;', <<'CASES');
CREATE VIEW v AS SELECT x.t AS t, 'a.t' /* a.t */ FROM [t|b.u] x
CREATE VIEW v AS WITH t AS (TABLE [t|b.u]) SELECT t.x FROM t, [a.t|b.u] y
CREATE VIEW v AS WITH RECURSIVE t AS (SELECT 1 UNION TABLE t) TABLE t
CREATE VIEW v AS SELECT t.x, (SELECT [t|u].x FROM [t|b.u]) FROM other t
CREATE VIEW v AS SELECT (SELECT 1 FROM [t|b.u], (SELECT t.x) y) FROM other t
CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1 FROM a.t'
CASES

mapped_ok('column qualifiers follow a renamed table', 'MAP a.t, TARGET b.u;', <<'CASES');
CREATE VIEW v AS SELECT [t|u].x, [a.t|b.u].y, [t|u].* FROM [t|b.u] FOR UPDATE OF [t|u]
CREATE VIEW v AS SELECT row_to_json(t), [a.t|t].x FROM ONLY ([t|b.u])[| AS t]
CREATE VIEW v AS SELECT t.x, u.x FROM [t|b.u AS t] JOIN other u USING (id)
CREATE VIEW v AS SELECT [a.t|b.u].x, z.t.x FROM [a.t|b.u], z.t
CREATE VIEW v AS SELECT (SELECT [a.t|b.u].x + t.x FROM z.t) FROM [t|b.u]
CREATE POLICY p ON [t|b.u] USING (EXISTS (SELECT FROM other WHERE other.x = [t|u].x))
CREATE TABLE [t|b.u] (t int CHECK ([t|u].t > t), up int REFERENCES [t|b.u])
CREATE TABLE [t|b.u] (x int CHECK (f([t|u]))) PARTITION BY LIST ((ROW(x)::[t|b.u]))
CREATE VIEW v AS TABLE [t|b.u] UNION TABLE u
CREATE RECURSIVE VIEW [t|b.u] (n) AS SELECT 1 UNION SELECT [t|u].n + 1 FROM [t|u]
CASES

mapped_ok('what is named after a renamed function or type keeps its name',
	'MAP a.f, TARGET b.g;', <<'CASES');
CREATE VIEW v AS SELECT [f|b.g](1)[| AS f], [f|b.g](2) two, -[f|b.g](3) UNION SELECT '1'::[f|b.g AS f] FROM t
CREATE VIEW v AS SELECT f.x FROM [f|b.g]() WITH ORDINALITY[| AS f]
CASES

mapped_ok('a target name is quoted where it must be',
	q{MAP a.t, TARGET "My Schema"."select"; MAP a.s, TARGET b."it's ""s""";}, <<'CASES');
DROP TABLE[ t| "My Schema"."select"]
ALTER TABLE["t"| "My Schema"."select" ]ALTER x SET DEFAULT nextval(['s'|'b."it''s ""s"""'])
CASES

mapped_ok('three-part names and SOURCECATALOG pick the source database',
	'MAP origin.a.t, TARGET b.t; SOURCECATALOG elsewhere; MAP a.u, TARGET b.u;',
	'DROP TABLE [t|b.t], u');

refused_ok(
	'a name that grows too long is refused',
	'MAP a.*, TARGET b.' . ('x' x 60) . '*;',
	'DROP TABLE orders',
	qr/orders.*xxxorders|xxxorders.*orders/s);
refused_ok(
	'so is a rename that would also have to move the table',
	'MAP a.t, TARGET b.t; MAP a.u, TARGET c.u;',
	'ALTER TABLE t RENAME TO u',
	qr/cannot map a\.u to c\.u.*ALTER TABLE t RENAME TO u/s);
refused_ok(
	'and a qualifier that an alias would capture',
	'MAP a.t, TARGET b.u;',
	'CREATE POLICY p ON t USING (EXISTS (SELECT FROM other u WHERE u.x = t.x))',
	qr/cannot map t to u.*CREATE POLICY/s);

done_testing();
