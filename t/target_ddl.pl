# DDL that is run directly on the target, with and without Target DDL Notification.
use strict;
use warnings;

use DdlGate::Pair;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $pair = DdlGate::Pair->new;
my $next = 0;

sub insert_sql
{
	$next++;
	return "INSERT INTO t01 (a, b, c) VALUES ($next, 10, 20)";
}

# After a change on the target, the next row arrives with these values beside its key.
sub arrives
{
	my ($change, $expected, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	$pair->target($change);
	$pair->source(insert_sql());
	return $pair->target_is("SELECT * FROM t01 WHERE a = '$next'", "$next|$expected", $name);
}

like(
	$pair->rows(q{SELECT message FROM ddlgate.report WHERE process = 'rep'}),
	qr/Target DDL Notification is enabled/,
	'the report notes Target DDL Notification');

$pair->both('CREATE TABLE t01 (a int PRIMARY KEY, b int, c int)');
arrives('SELECT',                   '10|20', 'at first');
arrives('ALTER TABLE t01 DROP c',   '10',    'a dropped column is left out');
arrives('CREATE INDEX ON t01 (b)',  '10',    'with a new index');
is(scalar(() = slurp_file($pair->{target}->logfile) =~ /WARNING:.*has no column "c"/g),
	1, 'and one warning');
$pair->target_is('SET enable_seqscan = off; SELECT count(*) FROM t01 WHERE b = 10',
	$next, 'the index has every row');
arrives('ALTER TABLE t01 ADD c int',                 '10|20',   'one that comes back is filled');
arrives('ALTER TABLE t01 ALTER b TYPE numeric(4,1)', '10.0|20', 'another type');
arrives('ALTER TABLE t01 RENAME TO old; CREATE TABLE t01 (a int, c text, b int)',
	'20|10', 'another table under the name');
$pair->target('DROP TABLE t01');
$pair->abends(insert_sql(), qr/target table public.t01 does not exist/, 'no table');
$pair->rules('NOTARGETDDLNOTIFY');
$pair->resume('CREATE TABLE t01 (a int PRIMARY KEY, b int, c int)');
$pair->rows('ALTER TABLE t01 DROP c');

$pair->abends(insert_sql(), qr/column "c" of table public.t01 no longer exists/,
	'NOTARGETDDLNOTIFY: a dropped column abends');
$pair->resume;
$pair->target_is("SELECT * FROM t01 WHERE a = '$next'", "$next|10", 'a restart goes on without it');
arrives('ALTER TABLE t01 ADD c int', '10|', 'and when it comes back it stays empty');
arrives('DROP TABLE t01; CREATE TABLE t01 (a text, c int, b numeric(4,1))',
	'|10.0', 'even in a new table of other types');

$pair->source(q{SELECT ddlgate.set_params('ext', 'DDL INCLUDE ALL; TABLE *.*;'); CREATE TABLE t02 ()});
arrives('SELECT', '20|10.0', 'until the replicat runs DDL itself');

$pair->rules("NOTARGETDDLNOTIFY\nDDLOPTIONS UPDATEMETADATA");
arrives(q{SELECT ddlgate.add_extract('local', 'DDL INCLUDE ALL; TABLE *.*;')},
	'20|10.0', 'UPDATEMETADATA: at first');
arrives('ALTER TABLE t01 DROP c', '10.0', 'DDL that a local extract captured is followed');
arrives('SET ddlgate.capture = off; ALTER TABLE t01 ADD c int', '10.0|', 'other DDL is not');

done_testing();
