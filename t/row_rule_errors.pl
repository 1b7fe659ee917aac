# Expressions that are wrong, or fail on a row.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;");
my ($source, $target) = @{$pair}{qw(source target)};

sub extract
{
	my ($lines) = @_;

	return sql_error($source,
		q{SELECT ddlgate.set_params('ext', } . quote_literal("DDL INCLUDE ALL\n$lines\nTABLE *.*;") . ')');
}

$pair->source(<<'SQL');
CREATE TABLE t (id int PRIMARY KEY, n int, word text);
CREATE FUNCTION own(int) RETURNS int IMMUTABLE LANGUAGE sql RETURN $1;
SQL
for (
	[ 'WHERE (n = )',                        'expected a column, a number' ],
	[ 'WHERE (n = NULL)',                    'NULL is no value here' ],
	[ 'FILTER (@STRLENGTH (word))',          'unknown function "@STRLENGTH".*@STRLEN' ],
	[ 'FILTER (@STRLEN (word, 2))',          '@STRLEN cannot have 2 arguments' ],
	[ 'FILTER (@GETVAL (p.x))',              '@GETVAL.*stored procedure' ],
	[ q{FILTER (@DATE ('YY', 'TTS', n))},    'TTS is a Tandem format' ],
	[ 'FILTER (@RANGE (3, 2))',              'from 1 to the number of ranges' ],
	[ q{WHERE (n = 'seven')},                'invalid input syntax for type integer' ],
	[ q{FILTER (@SQL ('n > 1) OR (true'))},  'syntax error' ],
	[ q{FILTER (@SQL ('n > (SELECT 1)'))},   'cannot use subquery' ],
	[ q{FILTER (@SQL ('n > random()'))},     'only immutable functions' ],
	[ q{FILTER (@SQL ('public.own(n) > 1'))}, 'only built-in functions' ],
	[ q{FILTER (@SQL ('$1 > 1'))},           'no parameters' ],
	[ 'COLS (id), COLSEXCEPT (n)',           'both COLS and COLSEXCEPT' ],
	[ 'FILTER (RAISEERROR 20001, n > 1)',    'RAISEERROR is for a replicat' ],
	[ 'FILTER (' . '(' x 10_000 . 'n',       'nested more than 50 deep' ],
	[ 'FILTER (' . 'n + ' x 10_000 . 'n)',   'more than 2000 parts' ],
	[ 'FILTER (' . '@NUMSTR (' x 40 . 'word' . ')' x 41, 'too complex' ])
{
	my ($option, $pattern) = @{$_};

	like(extract("TABLE public.t, $option;"), qr/ERROR: +line 2: .*$pattern/s, "refused: $pattern");
}
like(extract('TABLE public.t, COLSEXCEPT (wrod);'), qr/WARNING: +line 2: .*"wrod"/, 'a misspelt column');
like($pair->source('SELECT * FROM ddlgate.check_setup() WHERE NOT ok'), qr/"wrod"/, 'shows in check_setup()');

like(extract('TABLE public.t, COLMAP (USEDEFAULTS, wrod = @KEYEDHASH (word));'), qr/WARNING: .*"wrod"/, 'a misspelt mask');
like(extract('TABLE public.t, COLMAP (USEDEFAULTS, n = @KEYEDNUMBER (n));'), qr/WARNING: .*does not fit/, 'one that is too long');
like(extract('TABLE public.tt, COLSEXCEPT (n);'), qr/WARNING: .*public.tt, which does not exist/, 'a misspelt table');
like(extract("TABLE public.*;\nTABLE public.t*, COLSEXCEPT (n);"), qr/WARNING: +line 3: .*sent whole/, 'a line that comes too late');

# On the source.
extract('TABLE public.t, FILTER (@NUMSTR (word) / n > 0), COLSEXCEPT (word);');
my $error = $pair->abends(q{INSERT INTO t VALUES (1, 0, '4711')}, qr/rules failed on it/, 'a row on which a filter fails');
unlike($error, qr/4711/, 'has no value in its error');
$pair->skip_transaction;
$pair->source(q{INSERT INTO t VALUES (2, 1, '1'); UPDATE t SET n = 1 WHERE id = 1});
$pair->target_is('SELECT id FROM t ORDER BY 1', '1 2', 'can be skipped, and arrives once it is mended');

$pair->rules('REPERROR (division_by_zero, DISCARD)');
$pair->source(q{INSERT INTO t VALUES (3, 0, '1'), (4, 1, '1')});
$pair->target_is('SELECT id FROM t ORDER BY 1', '1 2 4', 'follows REPERROR');

$pair->source('ALTER TABLE t DROP n');
$pair->abends(q{INSERT INTO t VALUES (5, '1')}, qr/names column "n"/, 'a filter whose column is gone');
is($pair->target('SELECT max(id) FROM t'), 4, 'lets no row out');
extract(q{});
$pair->skip_transaction;

# On the target.
$pair->source('CREATE TABLE u (id int PRIMARY KEY, n int)');
$pair->rules(<<'PARAMS');
REPERROR (20001, DISCARD)
MAP public.u, TARGET public.u, FILTER (n <> 13, RAISEERROR 20001), FILTER (RAISEERROR 20002, n <> 14),
	COLMAP (USEDEFAULTS, n = @COMPUTE (100 / n));
PARAMS
$pair->source('INSERT INTO u VALUES (1, 13), (2, 4)');
$pair->target_is('TABLE u', '2|25', 'RAISEERROR hands a row to REPERROR');
$pair->abends('INSERT INTO u VALUES (3, 14)', qr/RAISEERROR 20002/, 'or abends');
$pair->skip_transaction;
$pair->abends('INSERT INTO u VALUES (4, 0)', qr/division by zero/, 'a COLMAP that fails');
$pair->skip_transaction;

$pair->target(<<'SQL');
CREATE ROLE keeper;
CREATE TABLE who (id int PRIMARY KEY, n int, name text);
ALTER TABLE who OWNER TO keeper;
CREATE FUNCTION me() RETURNS text LANGUAGE sql RETURN current_user;
SQL
$pair->rules(q{MAP public.u, TARGET public.who, COLMAP (USEDEFAULTS, name = @SQL ('public.me()'));});
$pair->source('INSERT INTO u VALUES (5, 5)');
$pair->target_is('SELECT name FROM who', 'keeper', q{@SQL runs as the table's owner});
$pair->target('REVOKE EXECUTE ON FUNCTION me FROM PUBLIC');
$pair->abends('INSERT INTO u VALUES (6, 6)', qr/permission denied for function me/, 'with its rights alone');

done_testing();
