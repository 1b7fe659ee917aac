# EVENTACTIONS and DEFERAPPLYINTERVAL.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair   = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;");
my $tables = q{SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class WHERE relname ~ '^t\d$'};
my $gate   = 'DDL INCLUDE OPTYPE DROP EVENTACTIONS (SUSPEND) INCLUDE ALL';

# Waits for the replicat to stand in that state before such a change.
sub stands
{
	my ($state, $what, $name) = @_;

	wait_until($pair->{target},
		"SELECT state, coalesce(last_error, '') ~ " . quote_literal($what) . ' FROM ddlgate.status', "$state|t");
	return pass($name);
}

sub extract_rules
{
	my ($params) = @_;

	return $pair->source(q{SELECT ddlgate.set_params('ext', } . quote_literal("$params\nTABLE *.*;") . ')');
}

$pair->source(join q{}, map { "CREATE TABLE t$_ (id int PRIMARY KEY);" } 1 .. 6);
$pair->rules($gate);
$pair->source('INSERT INTO t6 VALUES (1); BEGIN; INSERT INTO t6 VALUES (2); DROP TABLE t1; DROP TABLE t2; COMMIT');
stands('suspended', 'DROP TABLE t1', 'SUSPEND stops before the statement');
is($pair->target('TABLE t6'), 1, 'and its transaction, with all earlier ones applied');
$pair->{target}->restart;
stands('suspended', 'DROP TABLE t1', 'across a restart');
like(sql_error($pair->{target}, q{CALL ddlgate.resync('rep')}), qr/suspended/, 'a resync does not pass it');
$pair->resume;
stands('suspended', 'DROP TABLE t2', 'each statement needs its own approval');
$pair->target(q{SELECT ddlgate.skip_ddl('rep')});
$pair->target_is($tables, 't2 t3 t4 t5 t6', 'start_replicat lets one through, and skip_ddl leaves one out');
$pair->agree('t6', 'the rows are applied once');

$pair->rules(q{});
extract_rules("$gate INCLUDE OPTYPE TRUNCATE EVENTACTIONS (SUSPEND)");
$pair->source('DROP TABLE t3; TRUNCATE t6; INSERT INTO t6 VALUES (3)');
stands('suspended', 'DROP TABLE t3', "an extract's action travels");
$pair->resume;
stands('suspended', 'TRUNCATE of public.t6', 'also for a TRUNCATE');
$pair->skip_transaction;
$pair->target_is('TABLE t6', '1 2 3', 'which skip_transaction leaves out');
$pair->target('DELETE FROM ddlgate.discards');

extract_rules("DDL INCLUDE ALL\nTABLE public.t4, EVENTACTIONS (STOP);");
$pair->source('BEGIN; INSERT INTO t4 VALUES (1); INSERT INTO t5 VALUES (1); COMMIT; INSERT INTO t5 VALUES (2)');
stands('stopped', q{}, 'STOP stops');
is($pair->target('TABLE t5'), 1, 'after the transaction');
$pair->resume;
extract_rules('DDL INCLUDE ALL');

$pair->rules('MAP public.t4, TARGET public.t4, FILTER (id > 0), EVENTACTIONS (ABORT);');
$pair->abends('INSERT INTO t4 VALUES (-1); INSERT INTO t4 VALUES (2)', qr/ABORT.*\(id\)=\(2\)/,
	'ABORT abends at a row that passes the filter');
$pair->rules('MAP public.t4, TARGET public.t4, EVENTACTIONS (DISCARD, LOG, REPORT);');
$pair->resume;
$pair->target_is('SELECT new_row, (SELECT max(id) FROM t4) FROM ddlgate.discards', '{"id": "2"}|1',
	'DISCARD keeps the row aside');
ok($pair->{target}->log_contains(qr/has met an event: INSERT of public.t4/), 'LOG logs it');
$pair->target_is(q{SELECT count(*) FROM ddlgate.report r WHERE r::text ~ 'Event: INSERT'}, 1, 'REPORT reports it');

my $both = 'BEGIN; INSERT INTO t5 VALUES (%1$d); INSERT INTO t4 VALUES (%1$d); COMMIT';
$pair->rules('MAP public.t4, TARGET public.t4, EVENTACTIONS (IGNORE);');
$pair->source(sprintf $both, 7);
$pair->rules('MAP public.t4, TARGET public.t4, EVENTACTIONS (IGNORE TRANSACTION);');
$pair->source(sprintf $both, 8);
$pair->target_is('TABLE t4 UNION ALL TABLE t5', '1 1 2 7', 'IGNORE drops the row, or its transaction');

$pair->rules(q{DDL INCLUDE ALL INCLUDE OBJNAME t5 EVENTACTIONS (DISCARD)});
$pair->source('DROP TABLE t4; DROP TABLE t5');
$pair->target_is($tables, 't2 t5 t6', 'DISCARD drops a statement');
$pair->target_is(q{SELECT new_row ->> 'statement' FROM ddlgate.discards WHERE operation = 'DDL'},
	'DROP TABLE t5', 'and keeps it');

$pair->rules('DEFERAPPLYINTERVAL 1 HOUR');
$pair->source('INSERT INTO t6 VALUES (9)');
wait_until($pair->{target}, q{SELECT count(*) FROM ddlgate.status s WHERE s::text ~* 'defer'}, 1);
is($pair->target('SELECT max(id) FROM t6'), 3, 'DEFERAPPLYINTERVAL holds a transaction back');
$pair->target(q{SELECT ddlgate.set_params('rep', 'DEFERAPPLYINTERVAL 1 SECOND; MAP *.*, TARGET *.*;')});
$pair->target_is('SELECT max(id) FROM t6', 9, 'until its time has come');

done_testing();
