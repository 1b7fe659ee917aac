# An initial load brings large objects, if the rules of both ends include scope OTHER.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', other_version => 1);
my $target = new_server('target', conf => 'max_locks_per_transaction = 10');

my $OBJECTS = <<'SQL';
SELECT m.oid, lomowner::regrole, lomacl, obj_description(m.oid, 'pg_largeobject'),
       (SELECT md5(string_agg(pageno || md5(data), ',' ORDER BY pageno)) FROM pg_largeobject WHERE loid = m.oid),
       ARRAY(SELECT deptype::text || refobjid::regrole FROM pg_shdepend
             WHERE (classid, objid) = ('pg_largeobject'::regclass, m.oid)
               AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) ORDER BY 1)
FROM pg_largeobject_metadata m ORDER BY 1
SQL
my $COUNT    = 'SELECT count(*) FROM pg_largeobject_metadata';
my $PROGRESS = q{SELECT state, rows_copied, rows_estimated FROM ddlgate.load_progress
                 WHERE table_name = 'pg_catalog.pg_largeobject'};
my $MAP  = 'MAP *.*, TARGET *.*;';
my $runs = 0;

# Starts a load into a new database, after a script there, and returns that database's name.
sub load
{
	my (%option) = @_;
	my $db = 'copy' . ++$runs;

	sql($target, "CREATE DATABASE $db");
	sql($target, 'CREATE EXTENSION ddlgate; ' . (delete $option{before} // q{}), $db);
	replicate($source, $target, initial_load => 'data', extract_name => $db, target_db => $db, %option);
	return $db;
}

sub finish
{
	my ($db) = @_;

	sync($target, 'rep', $db);
	sql($target, q{SELECT ddlgate.drop_replicat('rep')}, $db);
	return $db;
}

sub resume
{
	my ($db, $script) = @_;

	return sql($target, "$script; SELECT ddlgate.start_replicat('rep')", $db);
}

sql($source, 'CREATE ROLE narrow LOGIN REPLICATION');
my $narrow = $source->connstr('app') . ' user=narrow';
ok(finish(load(conninfo => $narrow)), 'a source that has none asks no right of the login');

sql($source, <<'SQL');
CREATE ROLE keeper;
CREATE ROLE "Hive Staff";
CREATE ROLE guest;
SET ROLE keeper;
SELECT lo_from_bytea(101, '\x005c0a'), lo_create(102), lo_create(103), lo_create(104);
SELECT lo_put(103, 5000, 'after a hole'), lo_put(103, 3e12::bigint, 'far out');
SELECT lo_truncate64(lo_open(104, 131072), 2048 * 9);
SELECT lo_from_bytea(105, string_agg(sha512(int4send(n)), '')) FROM generate_series(1, 80000) n;
SELECT lo_from_bytea(4294967295, 'last');
COMMENT ON LARGE OBJECT 101 IS 'it''s a \ comment';
GRANT SELECT ON LARGE OBJECT 101 TO PUBLIC;
GRANT ALL ON LARGE OBJECT 101 TO "Hive Staff" WITH GRANT OPTION;
REVOKE ALL ON LARGE OBJECT 105 FROM keeper;
SET ROLE "Hive Staff";
GRANT UPDATE ON LARGE OBJECT 101 TO guest;
RESET ROLE;
SELECT lo_from_bytea(106, 'of a superuser');
SQL
sql($source, 'ALTER DEFAULT PRIVILEGES FOR ROLE keeper REVOKE ALL ON LARGE OBJECTS FROM keeper;'
	  . 'ALTER DEFAULT PRIVILEGES FOR ROLE keeper GRANT SELECT ON LARGE OBJECTS TO guest')
  if $source->pg_version >= 18;
my $expected = sql($source, $OBJECTS);

like(
	sql_error($target, "SELECT ddlgate.add_replicat('rep', ${\ quote_literal($narrow)}, 'copy1', '$MAP', 'data')"),
	qr/login narrow may not read the large objects/,
	'add_replicat refuses a login that cannot read them');

my $db = load();
like(wait_for_abend($target, 'rep', $db), qr/role "keeper" does not exist/, 'a missing owner abends');
resume($db, 'CREATE ROLE keeper; CREATE ROLE "Hive Staff"');
like(wait_for_abend($target, 'rep', $db), qr/role "guest" does not exist/, '... and so does a missing grantee');
resume($db, q{CREATE ROLE guest; SELECT lo_from_bytea(106, 'own')});
like(wait_for_abend($target, 'rep', $db), qr/already has a large object with OID 106/, '... and an OID in use');
is(sql($target, q{SELECT encode(lo_get(106), 'escape')}, $db), 'own', '... whose object is left alone');
resume($db, 'SELECT lo_unlink(106)');
is(sql($target, $OBJECTS, finish($db)), $expected, 'a load of data brings them once that is mended');

replicate($source, $target, initial_load => 'all');
sync($target);
is(sql($target, $OBJECTS),  $expected,  'a whole load brings contents, holes, owners, grants and comments');
is(sql($target, $PROGRESS), 'done|7|7', '... and shows them as a table');
is(sql($target, 'SELECT count(*) FROM ddlgate.load_object'), 0, '... and leaves no mark');
sql($target, q{SELECT ddlgate.drop_replicat('rep')});

sql($target, 'CREATE ROLE runner');
is( sql($target, 'SELECT lomowner::regrole, lomacl FROM pg_largeobject_metadata WHERE oid IN (101, 106) ORDER BY oid',
		finish(load(run_as => 'runner'))),
	qq{runner|{runner=rw/runner,=r/runner,"\\"Hive Staff\\"=r*w*/runner",guest=w/runner}\nrunner|},
	'run_as is their owner and grantor');

for my $case (
	[ 0, initial_load => 'schema' ],
	[ 0, extract      => 'TABLE *.*;' ],
	[ 0, extract      => "DDL INCLUDE MAPPED INCLUDE OTHER OBJTYPE 'ROLE'\nTABLE *.*;" ],
	[ 0, replicat     => "DDL INCLUDE MAPPED\n$MAP" ],
	[ 0, replicat     => "DDL INCLUDE ALL EXCLUDE OBJTYPE 'LARGE OBJECT'\n$MAP" ],
	[ 7, replicat     => "DDL INCLUDE OTHER EXCLUDE INSTR 'secret'\n$MAP" ],
	[ 7, replicat     => $MAP ],
	[ 7, extract      => "DDL INCLUDE OTHER EXCLUDE OBJTYPE 'ACCESS METHOD'\nTABLE *.*;" ])
{
	my ($count, $option, $value) = @{$case};

	is(sql($target, $COUNT, finish(load($option => $value))), $count, "$count come with $option " . $value =~ s/\n/ /r);
}

# The load waits at an OID that an open transaction on the target has taken.
sql($source, <<'SQL');
SELECT format('SELECT lo_from_bytea(%s, %L); COMMENT ON LARGE OBJECT %1$s IS %2$L;'
              'GRANT SELECT ON LARGE OBJECT %1$s TO guest', n, 'number ' || n)
FROM generate_series(1001, 3000) n \gexec
SQL
$db = load(replicat => "DDL INCLUDE ALL\n$MAP", before => 'SELECT lo_create(2500)');
wait_for_abend($target, 'rep', $db);
sql($target, 'SELECT lo_unlink(2500)', $db);
my $holder = $target->background_psql($db);
$holder->query_safe('BEGIN; SELECT lo_create(2900)');
resume($db, 'SELECT');
wait_until($target, q{SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted});
is(sql($target, $PROGRESS, $db), 'copying|1500|2007', 'many are committed in batches');
is(sql_error($source, q{SET lock_timeout = '10 s'; VACUUM FULL pg_largeobject, pg_largeobject_metadata, pg_description}),
	q{}, '... with no lock left on the source');
$target->stop('immediate');
$holder->{run}->kill_kill;
$target->start;
sync($target, 'rep', $db);
ok(sql($target, $OBJECTS, $db) eq sql($source, $OBJECTS), 'the load goes on after a crash');
is(sql($target, $PROGRESS, $db), 'done|2007|2007', '... and counts each once');

done_testing();
