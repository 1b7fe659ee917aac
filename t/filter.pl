# Rules in a real run: what arrives, what history says of the rest, and changes while it flows.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub relations
{
	my ($node) = @_;

	return sql($node, <<~'SQL');
		SELECT string_agg(oid::regclass::text, ' ' ORDER BY oid::regclass::text COLLATE "C")
		FROM pg_class WHERE relnamespace::regnamespace::text IN ('app', 'hr') AND relkind <> 'i'
		SQL
}

sub arrived
{
	sync($target);
	return relations($target);
}

sub set_params
{
	my ($node, $process, $params) = @_;

	return sql($node, "SELECT ddlgate.set_params('$process', " . quote_literal($params) . ')');
}

sql($_, 'CREATE SCHEMA app; CREATE SCHEMA hr') for $source, $target;

my $filter = <<~'PARAMS';
	DDL &
	INCLUDE UNMAPPED OBJTYPE 'table' OBJNAME 'EMP*' &
	INCLUDE MAPPED OBJNAME * &
	EXCLUDE MAPPED OBJNAME "ec2"
	PARAMS
my $statements = <<~'SQL';
	CREATE TABLE hr.employee (id int PRIMARY KEY);
	CREATE TABLE app.orders (id int PRIMARY KEY);
	CREATE TABLE hr.dept (id int PRIMARY KEY);
	CREATE TABLE app.ec2 (id int PRIMARY KEY);
	CREATE SEQUENCE hr.emp_seq;
	CREATE USER somebody;
	SQL
my $columns = 'optype, objtype, objname, scope, rule';

replicate($source, $target, extract => "${filter}TABLE app.*;");
my $dry = sql($source,
	"SELECT $columns, included FROM ddlgate.explain_ddl('ext', " . quote_literal($statements) . ')');
sql($source, $statements);
is(arrived(), 'app.orders hr.employee', 'the filter passes two of six statements');
is(sql($target, q{SELECT to_regrole('somebody')}), q{}, 'and no role');
is(sql($source, "SELECT $columns, outcome = 'captured' FROM ddlgate.history ORDER BY id"),
	$dry, 'the dry run said what the real one did');

set_params($source, 'ext', "DDL\nTABLE app.*;");
set_params($target, 'rep', "${filter}MAP app.*, TARGET app.*;");
sql($source, $statements =~ s/(employee|orders|dept|emp_seq|somebody)/${1}_2/gr =~ s/^.*ec2.*$//mr);
is(arrived(), 'app.orders app.orders_2 hr.employee hr.employee_2', 'so does it on a running replicat');

set_params($target, 'rep', 'MAP *.*, TARGET *.*;');
set_params($source, 'ext', "DDL INCLUDE MAPPED\nTABLE app.*;");
sql($source, 'DROP TABLE hr.employee_2, app.orders_2');
is(arrived(), 'app.orders hr.employee hr.employee_2', 'a DROP is narrowed to what passes');

# Text from an editor that marks byte order, with names and comments that are not ASCII.
set_params($source, 'ext',
		"\xEF\xBB\xBFDDL INCLUDE MAPPED & \t\r\n\r\nEXCLUDE\xC2\xA0INSTRCOMMENTS 'nur\xC2\xA0\xC3\x9Cbung'\r\n"
	  . "-- \xE9\x99\xA4\xE5\xA4\x96\r\nDDLSUBST 'GR\xC3\x96\xC3\x9FE' WITH 'size'\r\nTABLE app.gr?\xC3\x9Fe*;\r\n");
sql($source, <<~"SQL");
	CREATE TABLE app.gr\xC3\xB6\xC3\x9Fe_1 ();
	CREATE TABLE app.gr\xC3\xB6\xC3\x9Fe_2 /* NUR \xC3\xBCBUNG */ ();
	SQL
is(arrived(), 'app.orders app.size_1 hr.employee hr.employee_2', 'letters are not bytes');
like(sql_error($source, "SELECT ddlgate.add_rule('ext', 'exclude', objname => '\xE2\x80\x9Cx\xE2\x80\x9D')"),
	qr/typographic quotes/, 'curly quotes are not taken for part of a name');

# The replicat is behind, so the plugin must see each transaction's rules as they were.
sql($target, q{SELECT ddlgate.stop_replicat('rep')});
my $id = 0;
for my $params ('TABLE app.*;', "IGNOREINSERTS\nTABLE app.*;", 'TABLE hr.*;', 'TABLE app.orders;')
{
	set_params($source, 'ext', $params);
	sql($source, 'INSERT INTO app.orders VALUES (' . ++$id . '); VACUUM ddlgate.rule');
}
sql($source, 'ALTER TABLE app.orders ADD CHECK (id > 0)');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
sync($target);
is(sql($target, 'SELECT array_agg(id ORDER BY id) FROM app.orders'), '{1,4}', 'rules hold from their commit on');
is(sql($target, q{SELECT count(*) FROM pg_constraint WHERE conname = 'orders_id_check'}), 0, 'rows can flow without DDL');

subtest 'a transaction that spans a change of rules' => sub {
	my $add   = q{SELECT ddlgate.add_table('ext', 'hr.%s')};
	my $make  = 'CREATE TABLE hr.%1$s (id int PRIMARY KEY); INSERT INTO hr.%1$s VALUES (1)';
	my $early = $source->background_psql('app');

	set_params($source, 'ext', 'DDL INCLUDE MAPPED; TABLE app.orders;');
	sql($source, sprintf "BEGIN; $add; $make; COMMIT", 'own');
	$early->query_safe('BEGIN; INSERT INTO app.orders VALUES (10)');
	sql($source, sprintf $add, 'foreign_change');
	$early->query_safe(sprintf "$make; COMMIT", 'foreign_change');
	$early->quit;
	sync($target);
	is(sql($target, 'TABLE hr.own'),            1, 'sends the rows of a table that its own change let in');
	is(sql($target, 'TABLE hr.foreign_change'), 1, q{and of one that another's did});
};

set_params($source, 'ext', "DDL\nDDLSUBST 'broken ()' WITH 'broken ('");
like(sql_error($source, 'CREATE TABLE app.broken (); CREATE TABLE app.later ()'),
	qr/WARNING: +the result of DDLSUBST in "ext" is not one statement/, 'a DDLSUBST that breaks a statement warns');
like(relations($source), qr/ app[.]broken /, 'and does not fail it');
like(wait_for_abend($target), qr/syntax error/, 'but stops the replicat');
sql($target, q{SELECT ddlgate.skip_ddl('rep')});
like(arrived(), qr/^app[.]later app[.]orders/, 'which can go past it');

subtest 'the report' => sub {
	my $lines = q{SELECT message FROM ddlgate.report WHERE message ~ 'taken' ORDER BY at};
	my $create = 'CREATE TABLE app.taken ()';
	my $ignored = 'SELECT ignored FROM ddlgate.stats';
	my $before = sql($target, $ignored);

	sql($target, $create);
	set_params($source, 'ext', 'DDL; DDLOPTIONS REPORT; TABLE app.taken;');
	set_params($target, 'rep', 'DDLOPTIONS REPORT; MAP app.*, TARGET app.*;');
	sql($source, $create);
	is(sql($source, $lines), <<~"TEXT" =~ s/\n\z//r, q{has an extract's rules, steps and outcome});
		rule in use: TABLE app.taken;
		DDL found: $create
		DDL included: CREATE TABLE app.taken, scope MAPPED, rule: INCLUDE ALL
		DDL captured: $create
		TEXT
	wait_for_abend($target);
	like(sql($target, $lines), qr/^DDL failed: \Q$create\E; error: .*already exists/m, 'a failure');
	sql($target, q{SELECT ddlgate.skip_ddl('rep')});
	sync($target);
	like(sql($target, $lines), qr/^DDL skipped: \Q$create\E; rule: skip_ddl$/m, 'and a skip');
	is(sql($target, $ignored), $before + 1, 'which the stats count');
};

# Each of two changes is right alone, but together they would leave only an EXCLUDE.
set_params($source, 'ext', 'DDL INCLUDE MAPPED INCLUDE OTHER EXCLUDE OPTYPE DROP');
my $drop = q{SELECT ddlgate.drop_rule(id) FROM ddlgate.rules WHERE definition = 'DDL INCLUDE %s'};
my ($one, $other) = map { $source->background_psql('app', on_error_stop => 0) } 1 .. 2;
$one->query_safe('BEGIN; ' . sprintf $drop, 'MAPPED');
$other->query_until(qr/started/, "\\echo started\n" . sprintf "$drop;\n", 'OTHER');
wait_until($source, 'SELECT count(*) FROM pg_locks WHERE NOT granted', 1);
$one->query_safe('COMMIT');
$_->quit for $one, $other;
like(slurp_file($source->logfile), qr/would leave only EXCLUDE/, 'changes to one process take turns');

sql($source, 'CREATE DATABASE copy');
my $dump = $source->basedir . '/rules.sql';
$source->command_ok([ 'pg_dump', '--extension=ddlgate', '--file', $dump, 'app' ], 'dump');
sql($source, slurp_file($dump), 'copy');
is(sql($source, 'TABLE ddlgate.rules', 'copy'), sql($source, 'TABLE ddlgate.rules'), 'a restore keeps rules and ids');
is(sql($source, q{SELECT ddlgate.add_table('ext', 'a.*') > max(id) FROM ddlgate.rules}, 'copy'), 't', 'and later rules come after them');

sql_error($source, q{SELECT ddlgate.set_params('ext', E'USERID u, PASSWORD hunter2\nNONSENSE')});
my $log = slurp_file($source->logfile);
like($log, qr/line 2: unknown parameter "NONSENSE"/, 'a refused text is logged');
unlike($log =~ s/^.*LOG:  statement: .*$//mgr, qr/hunter2/, 'without the call that holds its password');

done_testing();
