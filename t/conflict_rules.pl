# Changes that cross on a two-way link, under each kind of conflict rule and under none.
use strict;
use warnings;

use DdlGate;
use DdlGate::Mesh;
use Test::More;

my $mesh = DdlGate::Mesh->new(
	ends    => [qw(a b)],
	conf    => 'track_commit_timestamp = on',
	extract => <<~'EXTRACT',
		TABLE public.auto*, AUTOCDR;
		TABLE public.ruled*, GETBEFORECOLS (ON UPDATE ALL, ON DELETE ALL);
		EXTRACT
	replicat => <<~'REPLICAT');
		MAP public.auto*, TARGET public.*, AUTOCDR;
		MAP public.ruled, TARGET public.ruled,
			RESOLVECONFLICT (INSERTROWEXISTS, (DEFAULT, USEMIN (at))),
			RESOLVECONFLICT (UPDATEROWEXISTS, (sums, USEDELTA, COLS (n)), (DEFAULT, USEMAX (at))),
			RESOLVECONFLICT (UPDATEROWMISSING, (DEFAULT, OVERWRITE)),
			RESOLVECONFLICT (DELETEROWEXISTS, (DEFAULT, IGNORE)),
			RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, DISCARD));
		MAP public.ruled_apart, TARGET public.ruled_apart, COMPARECOLS (ON UPDATE KEYANDMOD, ON DELETE KEY);
		REPLICAT

# Runs a script on a, and then one on b, before either hears of the other's.
sub cross
{
	my ($on_a, $on_b) = @_;

	$mesh->pause;
	$mesh->on(a => $on_a);
	$mesh->on(b => $on_b);
	$mesh->resume;
	return;
}

sub both_have
{
	my ($query, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$mesh->settle;
	return is_deeply([ map { $mesh->on($_ => $query) =~ s/\n/ /gr } qw(a b) ], [ $expected, $expected ], $name);
}

sub conflicts_on
{
	my ($end) = @_;

	return $mesh->on($end => <<~'SQL') =~ s/\n/ /gr;
		SELECT concat_ws(':', type, resolution, local_row ->> 'v', remote_row ->> 'v') FROM ddlgate.conflicts;
		DELETE FROM ddlgate.conflicts
		SQL
}

$mesh->on(a => <<'SQL');
CREATE TABLE auto (id int PRIMARY KEY, v text, body text, mail text UNIQUE);
ALTER TABLE auto ALTER body SET STORAGE EXTERNAL;
INSERT INTO auto SELECT n, 'first', repeat('x', 9000) FROM generate_series(1, 5) n;
CREATE TABLE auto_parts (k numeric, s text, v text, PRIMARY KEY (s, k)) PARTITION BY LIST (s);
CREATE TABLE auto_part_x PARTITION OF auto_parts FOR VALUES IN ('x');
CREATE TABLE auto_part_y PARTITION OF auto_parts FOR VALUES IN ('y');
CREATE TABLE auto_log (v text);
CREATE TABLE ruled (id int PRIMARY KEY, v text, n int, at int);
INSERT INTO ruled SELECT n, 'first', 0, 0 FROM generate_series(1, 4) n;
CREATE TABLE ruled_apart (id int PRIMARY KEY, v text, w text);
INSERT INTO ruled_apart VALUES (1, 'first', 'first');
CREATE TABLE plain (id serial PRIMARY KEY, v text);
INSERT INTO plain VALUES (0, 'first');
SQL

cross(<<'A', <<'B');
UPDATE auto SET v = 'a', body = repeat('y', 9001) WHERE id = 1;
DELETE FROM auto WHERE id = 2;
UPDATE auto SET v = 'a' WHERE id = 3;
UPDATE auto SET id = 14 WHERE id = 4;
INSERT INTO auto VALUES (6, 'a');
BEGIN; SAVEPOINT s; DELETE FROM auto WHERE id = 5; ROLLBACK TO s; COMMIT;
A
UPDATE auto SET v = 'b' WHERE id IN (1, 2, 4);
DELETE FROM auto WHERE id = 3;
INSERT INTO auto VALUES (6, 'b');
B
both_have(q{SELECT concat_ws(':', id, v, length(body)) FROM auto ORDER BY id},
	'1:b:9000 2:b:9000 4:b:9000 5:first:9000 6:b 14:first:9000', 'under AUTOCDR the latest change of each key wins, whole');
is( conflicts_on('b'),
	'UPDATEROWEXISTS:IGNORE:b:a DELETEROWEXISTS:IGNORE:b:first UPDATEROWMISSING:IGNORE:a '
	  . 'DELETEROWEXISTS:IGNORE:b:first INSERTROWEXISTS:IGNORE:b:a',
	'each conflict is recorded');
is($mesh->on(b => q{SELECT conflicts FROM ddlgate.stats WHERE process = 'a'}), 5, 'and counted');
$mesh->on(a => 'CREATE ROLE reader IN ROLE pg_read_all_data');
like(sql_error($mesh->node('a'), 'SET ROLE reader; TABLE ddlgate.conflicts'), qr/permission denied/, 'but not for every reader');

$mesh->on(a => q{INSERT INTO auto_parts VALUES (1, 'x', 'first')});
cross(q{UPDATE auto_parts SET s = 'y'; INSERT INTO auto_parts VALUES (-2.0, 'x', 'a'); INSERT INTO auto_log VALUES ('a')},
	q{INSERT INTO auto_parts VALUES (1, 'y', 'b'), (-2.00, 'x', 'b'), (2, 'x', 'b'); DELETE FROM auto_parts WHERE k < 0;
	  INSERT INTO auto_log VALUES ('b')});
both_have('TABLE auto_parts ORDER BY s, k; TABLE auto_log ORDER BY 1', '2|x|b 1|y|b a b',
	'in partitions, with keys that are equal but spelt otherwise, and for inserts with no key');

$mesh->on(a => 'CREATE TABLE auto_spelt (i interval, f float8, a numeric[], v int, PRIMARY KEY (i, f, a))');
cross(q{INSERT INTO auto_spelt VALUES ('1 day', '-0', '{1.0}', 1)}, q{INSERT INTO auto_spelt VALUES ('24:00', 0, '{1.00}', 2)});
both_have('SELECT v FROM auto_spelt', 2, 'and so for other types');
cross('ALTER TABLE auto_spelt ALTER v TYPE bigint USING v * 100', 'UPDATE auto_spelt SET v = 3');
like($mesh->abend('a'), qr/before column "v" was computed/, 'a row that misses a conversion abends');

# As if a's clock had been a day ahead when it wrote the row.
$mesh->on($_ => q{UPDATE ddlgate.row_version SET at = at + interval '1 day' WHERE key = 1}) for qw(a b);
$mesh->on(b => q{UPDATE auto SET v = 'slow' WHERE id = 1});
both_have('SELECT v FROM auto WHERE id = 1', 'slow', 'a write beats the row that it saw, whatever the clocks say');
$mesh->on($_ => 'DELETE FROM ddlgate.row_version') for qw(a b);
$mesh->node($_)->restart for qw(a b);

$mesh->pause;
$mesh->on(b => q{INSERT INTO auto VALUES (8, 'old'); DELETE FROM ddlgate.row_version});
$mesh->on(a => q{INSERT INTO auto VALUES (8, 'new')});
$mesh->resume;
both_have('SELECT v FROM auto WHERE id = 8', 'new', 'an insert beats a row that has no version');

cross(<<'A', q{UPDATE auto SET v = 'b' WHERE id = 1; INSERT INTO auto (id, v) VALUES (7, 'b')});
ALTER TABLE auto ADD seen timestamptz DEFAULT now(), DROP body;
ALTER TABLE auto RENAME v TO w;
VACUUM FULL auto;
UPDATE auto SET seen = NULL WHERE id = 1;
A
both_have('SELECT id, w FROM auto WHERE id IN (1, 7) AND seen = (SELECT seen FROM auto WHERE id = 2) ORDER BY 1',
	'1|b 7|b', 'columns are added, dropped and renamed while the other end writes');

cross(q{INSERT INTO auto_parts VALUES (3, 'x', 'a'); INSERT INTO auto_log VALUES ('a')}, 'TRUNCATE auto_parts, auto_log');
both_have('SELECT count(*) FROM (SELECT FROM auto_parts UNION ALL SELECT FROM auto_log) t', 0, 'a truncate beats earlier writes');
cross('TRUNCATE auto_log', q{INSERT INTO auto_log VALUES ('b')});
like($mesh->abend('b'), qr/written since the source truncated it/, 'and abends beside later ones');
cross('UPDATE auto_log SET v = v', q{});
like($mesh->abend('b'), qr/no primary key/, 'as does an update with no key');
cross(q{UPDATE auto SET mail = 'm' WHERE id = 1}, q{UPDATE auto SET mail = 'm' WHERE id = 2});
like($mesh->abend($_), qr/auto_mail_key/, 'and a clash in a second key') for qw(a b);

conflicts_on('b');
cross(<<'A', <<'B');
UPDATE ruled SET v = 'a', n = n + 1, at = 2 WHERE id = 1;
UPDATE ruled SET v = 'a', at = 1 WHERE id = 2;
DELETE FROM ruled WHERE id IN (3, 4);
INSERT INTO ruled VALUES (5, 'a', 0, 1);
UPDATE ruled_apart SET v = 'a';
A
UPDATE ruled SET v = 'b', n = n + 10, at = 1 WHERE id IN (1, 2, 3);
DELETE FROM ruled WHERE id = 4;
INSERT INTO ruled VALUES (5, 'b', 0, 2);
UPDATE ruled_apart SET w = 'b';
B
both_have('TABLE ruled ORDER BY id', '1|a|11|2 2|b|10|1 3|b|10|1 5|a|0|1', 'RESOLVECONFLICT, with groups and a tie');
is( conflicts_on('b'),
	'UPDATEROWEXISTS:USEDELTA, USEMAX (remote):b:a UPDATEROWEXISTS:USEDELTA, USEMAX (local):b:a '
	  . 'DELETEROWEXISTS:IGNORE:b:first DELETEROWMISSING:DISCARD:first INSERTROWEXISTS:USEMIN (remote):b:a',
	'with their records');
is($mesh->on(b => q{SELECT old_row ->> 'id' FROM ddlgate.discards WHERE table_name = 'public.ruled'}), 4, 'DISCARD keeps the change');
both_have('TABLE ruled_apart', '1|a|b', 'under KEYANDMOD, changes of different columns are no conflict');
cross(q{UPDATE ruled_apart SET v = 'x'}, q{UPDATE ruled_apart SET v = 'y'});
like($mesh->abend($_), qr/UPDATEROWEXISTS.*no RESOLVECONFLICT names it/, 'one with no resolution abends') for qw(a b);

conflicts_on('b');
cross(q{UPDATE plain SET v = 'a'}, q{UPDATE plain SET v = 'b'});
$mesh->settle;
is(conflicts_on('b'), 'UPDATEROWEXISTS:OVERWRITE:b:a', 'with no rule, a crossing update is recorded');
is($mesh->on(a => q{SELECT item FROM ddlgate.check_setup() WHERE item ~ '^conflicts' AND NOT ok}),
	"conflicts in public.auto_log\nconflicts in public.plain", 'and check_setup names the table');

$mesh->on($_->[0] => "SET ddlgate.capture = off; ALTER SEQUENCE plain_id_seq INCREMENT 2 RESTART $_->[1]")
  for [ a => 1 ], [ b => 2 ];
for my $end (qw(a a b a b b))
{
	$mesh->on($end => "INSERT INTO plain (v) VALUES ('$end')");
	$mesh->settle;
}
both_have(q{SELECT string_agg(id || v, ' ' ORDER BY id) FROM plain WHERE id > 0}, '1a 3a 4b 5a 6b 8b',
	'each end keeps its own numbers');

$mesh->on(a => q{SET ddlgate.capture = off; ALTER TABLE auto DISABLE TRIGGER ALL});
my $triggers = q{SELECT count(*) FROM pg_trigger WHERE tgrelid = 'auto'::regclass AND tgenabled = 'A'};
is($mesh->on(a => $triggers), 2, 'the stamping triggers cannot be disabled');
$mesh->on(a => q{SELECT ddlgate.set_params('ext', 'TABLE *.*;')});
is($mesh->on(a => $triggers), 0, 'and go with the rule');
cross(q{UPDATE auto SET w = 'a' WHERE id = 7; DELETE FROM auto WHERE id = 6}, 'DELETE FROM auto WHERE id = 6');
like($mesh->abend('b'), qr/DELETEROWMISSING.*has no stamp/, 'a conflict with a change that has no stamp abends');

$mesh->on(b => q{ALTER SYSTEM SET ddlgate.tombstone_retention = 1; SELECT pg_reload_conf()});
wait_until($mesh->node('b'), 'SELECT count(*) FROM ddlgate.row_version', 0);
pass('tombstones expire');

done_testing();
