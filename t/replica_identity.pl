# Captured tables with no usable key have REPLICA IDENTITY FULL for just as long as they need it.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_, conf => 'max_prepared_transactions = 1') } qw(source target);
sql($_, 'CREATE TABLE early (n int); CREATE SCHEMA aside') for $source, $target;
replicate($source, $target, extract => "DDL\nTABLE public.*;");

sub identity_is
{
	my ($script, $table, $expected, $name) = @_;

	sql($source, $script);
	return is(sql($source, "SELECT relreplident FROM pg_class WHERE oid = '$table'::regclass"),
		$expected, $name);
}

identity_is('', 'early', 'f', 'add_extract gives it to existing tables');
like(
	sql_error($source, 'CREATE TABLE t (id int NOT NULL, n int)'),
	qr/NOTICE:.*REPLICA IDENTITY FULL.*"public\.t"/,
	'a new table gets it, with a notice');
identity_is('CREATE TABLE aside.u (n int)', 'aside.u', 'd', 'a table that is not captured does not');
identity_is('ALTER TABLE aside.u SET SCHEMA public', 'u',       'f', 'until it moves into scope');
identity_is('ALTER TABLE u SET SCHEMA aside',        'aside.u', 'd', 'and out again');

my $change = 'INSERT INTO t SELECT coalesce(max(id), 0) + 1 FROM t; UPDATE t SET n = id, id = id * 2;';
identity_is("$change ALTER TABLE t ADD PRIMARY KEY (id)", 't', 'd', 'a key undoes it');
identity_is('ALTER TABLE t DROP CONSTRAINT t_pkey', 't', 'f', 'losing the key brings it back');
identity_is('CREATE UNIQUE INDEX k ON t (id); ALTER TABLE t ADD PRIMARY KEY USING INDEX k',
	't', 'd', 'a key from an existing index undoes it');
identity_is('ALTER TABLE t DROP CONSTRAINT k, ADD PRIMARY KEY (id) DEFERRABLE',
	't', 'f', 'a deferrable key is of no use');
identity_is("$change CREATE UNIQUE INDEX i ON t (id); ALTER TABLE t REPLICA IDENTITY USING INDEX i",
	't', 'i', 'a chosen index is kept');
identity_is("DROP INDEX i; $change", 't', 'f', 'until it is dropped');
identity_is('CREATE TABLE v (id int PRIMARY KEY); ALTER TABLE v REPLICA IDENTITY NOTHING',
	'v', 'f', 'NOTHING is overridden');
identity_is('CREATE TABLE w (id int); ALTER TABLE w REPLICA IDENTITY FULL; ALTER TABLE w ADD PRIMARY KEY (id)',
	'w', 'f', 'an owner\'s own FULL stays when a key comes');
identity_is('CREATE TABLE x (id int); ALTER EXTENSION plpgsql ADD TABLE x',
	'x', 'f', 'a table that joins an extension is still captured');
identity_is('ALTER EXTENSION plpgsql DROP TABLE x; INSERT INTO x VALUES (1); UPDATE x SET id = 2',
	'x', 'f', 'and so is one that leaves it');

sql($source, <<~'SQL');
	CREATE TABLE swap (id int NOT NULL, n int);
	CREATE UNIQUE INDEX swap_id ON swap (id);
	ALTER TABLE swap REPLICA IDENTITY USING INDEX swap_id;
	INSERT INTO swap VALUES (1, 0), (2, 0), (3, 0), (4, 0);
	BEGIN; SELECT FROM swap; PREPARE TRANSACTION 'reader';
	SQL
my $dropper = $source->background_psql('app', on_error_stop => 0);
$dropper->query_until(qr/begun/, "\\echo begun\nDROP INDEX CONCURRENTLY swap_id;\n");
wait_until($source, q{SELECT NOT indisvalid FROM pg_index WHERE indexrelid = 'swap_id'::regclass});
identity_is('DELETE FROM swap WHERE id = 1; UPDATE swap SET id = 20 WHERE id = 2',
	'swap', 'f', 'a concurrent drop of the chosen index brings it at once');
sql($source, q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE query ~ '^DROP INDEX'});
$dropper->quit;
identity_is(q{COMMIT PREPARED 'reader'; DELETE FROM swap WHERE id = 3}, 'swap', 'f', 'and it stays if that is cancelled');
sql($source, 'DROP INDEX swap_id');

my $other = $source->background_psql('app');
$other->query_safe('SET client_min_messages = warning; BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE y ()');
sql($source, 'BEGIN ISOLATION LEVEL SERIALIZABLE; CREATE TABLE z (); COMMIT');
$other->query_safe('CREATE TABLE y2 (); COMMIT');
$other->quit;
is(sql($source, q{SELECT to_regclass('y')}), 'y', 'remembering it causes no serialization failure');
same_ok($source, $target, 'rows arrive through every change of identity');

# A build that is rolled back changes the table's row in pg_class, and tells no other connection.
my $migration = $source->background_psql('app');
$migration->query_safe('SET client_min_messages = warning; CREATE TABLE late (id int NOT NULL); INSERT INTO late VALUES (1)');
sql($source, 'VACUUM late');
$migration->query_safe(q{SELECT has_table_privilege('late', 'SELECT') FROM late});
sql($source, 'BEGIN; CREATE INDEX ON late (id); ROLLBACK');
$migration->query_safe('ALTER TABLE late ADD PRIMARY KEY (id)');
$migration->quit;
like(sql_error($source, 'INSERT INTO late VALUES (1)'), qr/late_pkey/, 'a key that undoes it is enforced, whatever was cached');

# The application writes two tables in the other order than a call locks them.
sub gives_way
{
	my ($call, $expected) = @_;
	my $application = $source->background_psql('app', on_error_stop => 0);
	my $manager     = $source->background_psql('app', on_error_stop => 0);

	$application->query_safe(q{SET deadlock_timeout = '10s'; BEGIN; INSERT INTO aside.two VALUES (1)});
	$manager->query_until(qr/begun/, "SET deadlock_timeout = '1h';\n\\echo begun\nSELECT ddlgate.$call;\n");
	wait_until($source, q{SELECT NOT granted FROM pg_locks WHERE relation = 'aside.two'::regclass AND mode ~ 'ShareRow'});
	is($application->query(q{INSERT INTO aside.one VALUES (1); COMMIT; SELECT 'done'}), 'done',
		'the application goes on beside ' . $call =~ s/[(].*//r);
	$_->quit for $application, $manager;
	return is(sql($source, q{SELECT string_agg(relreplident, '') FROM pg_class WHERE relname IN ('one', 'two')}),
		$expected, 'and the call succeeds');
}

sql($source, 'CREATE TABLE aside.one (n int); CREATE TABLE aside.two (n int)');
gives_way(q{add_extract('more', 'TABLE aside.*;')}, 'ff');
gives_way(q{set_params('more', 'TABLE aside.u;')},  'dd');
sql($source, q{SELECT ddlgate.set_params('more', 'TABLE aside.*;')});
gives_way(q{drop_extract('more')}, 'dd');
is(sql($source, 'SELECT count(*) FROM aside.one NATURAL JOIN aside.two'), 9, 'none of its transactions was lost');

sql($target, q{SELECT ddlgate.drop_replicat('rep')});
identity_is(q{DROP TABLE t; SELECT ddlgate.drop_extract('ext')}, 'v', 'n', 'drop_extract undoes it');
is(sql($source, 'SELECT count(*) FROM ddlgate.forced_identities'), 0, 'and nothing is remembered');

done_testing();
