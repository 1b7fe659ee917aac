# Each function of WHERE, FILTER and COLMAP, on an extract and on a replicat. The values follow from
# what GoldenGate's reference says of each.
use strict;
use warnings;
use utf8;

use DdlGate;
use DdlGate::Verify qw(verify);
use Digest::SHA     qw(hmac_sha256 hmac_sha256_hex);
use Encode          qw(encode_utf8);
use Test::More;

my $CONF   = "ddlgate.enckeys_file = 'enckeys'";
my $KEY    = '00112233445566778899aabbccddeeff' x 2;
my $DIGEST = hmac_sha256_hex('ABC123ABC', hmac_sha256('AES128', pack 'H*', $KEY));

# An expression, and the target's text. Its default is "MISSING".
my @CASES = map { [ split /\s+=>\s+/ ] } grep { /\S/ } split /\n/, encode_utf8(<<'CASES') . <<"KEYED";
@IF (amount > 10000, 'high', 'low') => high
@IF (amount <= 0, 0, amount) => 15000
@IF (nothing = 'x', 'yes', 'no') => no
@CASE (product, 'CAR', 'A car', 'TRUCK', 'A truck') => A truck
@CASE (product, 'CAR', 'A car') => MISSING
@CASE (product, 'CAR', 'A car', 'A vehicle') => A vehicle
@CASE (amount, 1, 'one', 15000.0, 'many') => many
@EVAL (amount > 20000, 'high', amount > 5000, 'somewhat high') => somewhat high
@EVAL (amount > 20000, 'high') => MISSING
@EVAL (amount > 20000, 'high', 'lower') => lower
@COMPUTE (amount + 2 * 3) => 15006
@COMPUTE ((amount + 2) * -3) => -45006
@COMPUTE (7 / 2) => 3.5
@COMPUTE (7 \ 2) => 1
@COMPUTE (10 - 2 - 3) => 5
@COMPUTE (amount > 0 AND price < 0) => 1
@COMPUTE (amount < 0 AND 1 / (amount - 15000) > 0) => 0
@COMPUTE (amount > 0 OR 1 / (amount - 15000) > 0) => 1
@COMPUTE (nothing + 1) => NULL
@COLSTAT (NULL) => NULL
@COLSTAT (MISSING) => MISSING
@STRCAT ('a', @COLSTAT (MISSING)) => MISSING
@COLTEST (amount, PRESENT) => 1
@COLTEST (nothing, PRESENT) => 0
@COLTEST (nothing, MISSING, NULL) => 1
@COLTEST (@COLSTAT (INVALID), INVALID) => 1
@COLTEST (odd, NAN) => 1
@COLTEST (odd, INF) => 0
@COMPUTE (nothing = @NULL) => 1
@COMPUTE (nothing = @PRESENT) => 1
@COMPUTE (@BEFORE (amount) = @ABSENT) => 1
@COMPUTE (@BEFORE (amount) = @NULL) => 0
@BEFORE (amount) => MISSING
BEFORE.amount => MISSING
@AFTER (amount) => 15000
@BEFOREAFTER (amount) => 15000
@VALONEOF (product, 'CAR', 'TRUCK') => 1
@VALONEOF (amount, 1, 2) => 0
@HIGHVAL (amount, 100) => 100
@LOWVAL (amount, 100) => 15000
@LOWVAL (price, 0) => 0
@STREQ (product, 'TRUCK  ') => 1
@STREQ (product, 'truck') => 0
@STRCMP ('JOHNSON', 'JONES') => -1
@STRCMP ('b', 'B') => 1
@STRCMP ('a ', 'a') => 0
@STRCMP (nothing, 'a') => NULL
@STRCMPNULL (nothing, 'a') => 0
@STRNCMP ('JOHNSON', 'JONES', 2) => 0
@STRNCMP ('JOHNSON', 'JONES', 3) => -1
@STREXT ('123-456-7890', 5, 7) => 456
@STREXT ('héllo', 2, 3) => él
@STRFIND (account, '23') => 5
@STRFIND (account, 'ZZ') => 0
@STRFIND (account, 'ABC', 2) => 7
@STRSUB (account, '123', 'xx') => ABCxxABC
@STRSUB (account, 'A', 'z', '1', '0') => zBC023zBC
@STRSUB (account, '\x41', '\u00e9', '\102', '\') => é\C123é\C
@STRCAT ('<', @STRNUM (15, LEFT), '>') => <15>
@STRCAT ('<', @STRNUM (15, LEFTSPACE, 5), '>') => <15   >
@STRCAT ('<', @STRNUM (15, RIGHT, 5), '>') => <   15>
@STRNUM (15, RIGHTZERO, 5) => 00015
@STRNUM (price, RIGHTZERO, 6) => -001.27
@STRCAT (product, '''s ', amount) => TRUCK's 15000
@STRCAT (product, nothing) => NULL
@STRNCAT ('ABCDEF', 3, '123456', 2) => ABC12
@STRLEN (account) => 9
@STRUP ('aBc') => ABC
@STRCAT ('<', @STRTRIM ('  a b '), '>') => <a b>
@STRCAT ('<', @STRLTRIM ('  a '), '>') => <a >
@STRCAT ('<', @STRRTRIM ('  a '), '>') => <  a>
@COMPUTE (@NUMSTR ('0012') + 1) => 13
@COLTEST (@NUMSTR (account), INVALID) => 1
@BINARY (account) => ABC123ABC
@BINTOHEX ('12345') => 3132333435
@HEXTOBIN ('414243') => \x414243
@NUMBIN (@HEXTOBIN ('0102')) => 258
@DATE ('YYYY-MM-DD', 'YY', '24', 'MM', '02', 'DD', '29') => 2024-02-29
@DATE ('DD-MMM-YY', 'YYYY-MM-DD', day) => 01-MAR-24
@DATE ('CC DDD DOW0 DOW1 DOWA', 'YYYY-MM-DD', day) => 20 061 5 6 FRI
@DATE ('YYYY-MM-DD:HH:MI:SS.FFFFFF', 'YYYY-MM-DD HH:MI:SS.FFFFFF', at) => 2024-03-01:10:20:30.500000
@DATE ('JUL', 'YYYYMMDD', '20000101') => 2451545
@DATE ('YYYY-MM-DD HH:MI', 'JTS', '211813488000000000') => 2000-01-01 12:00
@DATE ('YYYY-MM-DD', 'C', '86400') => 1970-01-02
@COLTEST (@DATE ('YYYY', 'YYYYMMDD', '20230229'), INVALID) => 1
@DATEDIFF ('DD', '2024-01-01', day) => 60
@DATEDIFF ('SS', at, '2024-03-01 10:20:00.5') => -30
@COMPUTE (@DATEDIFF ('DD', day, @DATENOW ()) > 0) => 1
@COMPUTE (@RANGE (1, 2) + @RANGE (2, 2)) => 1
@COMPUTE (@RANGE (1, 3, account) + @RANGE (2, 3, account) + @RANGE (3, 3, account)) => 1
@SQL ('lower(product) || ''/'' || (amount * 2)::text') => truck/30000
@SQL ('tags[2]') => b
@SQL ('doc ->> ''k''') => v
@STRUP (mood) => GLAD
CASES
\@KEYEDHASH (account, 'masks') => ${\ substr $DIGEST, 0, 32}
\@KEYEDNUMBER (account, 'masks') => ${\ (unpack('Q>', pack 'H16', $DIGEST) & ~(1 << 63))}
\@KEYEDHASH (nothing) => NULL
KEYED

my $source = new_server('source', conf => $CONF);
my $target = new_server('target', conf => $CONF);
my $colmap = join ",\n", 'id = id', map { "c$_ = $CASES[$_][0]" } 0 .. $#CASES;
my $result = join ', ', 'id int PRIMARY KEY', map { "c$_ text DEFAULT 'MISSING'" } 0 .. $#CASES;

for my $node ($source, $target)
{
	my $file = $node->data_dir . '/enckeys';

	PostgreSQL::Test::Utils::append_to_file($file, "masks 0x$KEY\n");
	chmod 0600, $file;
	sql($node, q{ALTER DATABASE app SET DateStyle = German; ALTER DATABASE app SET TimeZone = 'Asia/Tokyo'});
}
sql($source, <<'SQL');
CREATE TYPE mood AS ENUM ('glad');
CREATE TABLE here (id int PRIMARY KEY, amount int DEFAULT 15000, price numeric DEFAULT -1.27,
	product varchar(9) DEFAULT 'TRUCK', account text DEFAULT 'ABC123ABC', nothing text, odd float8 DEFAULT 'NaN',
	day date DEFAULT '2024-03-01', at timestamptz DEFAULT '2024-03-01 10:20:30.5+00',
	tags text[] DEFAULT '{a,b}', doc jsonb DEFAULT '{"k": "v"}', mood mood DEFAULT 'glad');
CREATE TABLE there (LIKE here INCLUDING ALL);
INSERT INTO here VALUES (1);
INSERT INTO there VALUES (1);
SQL
sql($target, "CREATE TABLE here ($result); CREATE TABLE there ($result)");
replicate(
	$source, $target,
	initial_load => 'data',
	extract      => "TABLE public.here, COLMAP ($colmap);\nTABLE public.there;",
	replicat     => "MAP public.here, TARGET public.here;\nMAP public.there, TARGET public.there, COLMAP ($colmap);");
sync($target);
sql($source, 'INSERT INTO here VALUES (2); INSERT INTO there VALUES (2)');
sync($target);

my @rows = map { [ split /[|]/ ] } split /\n/,
  sql($target, "\\pset null NULL\nTABLE here UNION ALL TABLE there");
for my $number (0 .. $#CASES)
{
	my ($expression, $expected) = @{ $CASES[$number] };

	is_deeply([ map { $_->[ $number + 1 ] } @rows ], [ ($expected) x 4 ], $expression);
}
is(verify($target), 0, 'verify computes the same');

my $rules = sql($source, q{SELECT ddlgate.get_params('ext')});
sql($source, 'SELECT ddlgate.set_params(\'ext\', ' . quote_literal($rules) . ')');
is(sql($source, q{SELECT ddlgate.get_params('ext')}), $rules, 'the rules read back as they were stored');

done_testing();
