# A target's standby takes over its replicats when it is promoted.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

replicate($source, $target);
sql($source, 'CREATE TABLE t (id int); INSERT INTO t VALUES (1)');
sync($target);

$target->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby', port => $target->port + 1);
$standby->init_from_backup($target, 'base', has_streaming => 1);
$standby->start;

sql($source, q{CREATE UNLOGGED SEQUENCE ticket; INSERT INTO t VALUES (2); SELECT setval('ticket', 7)});
sync($target);
$target->stop;
wait_until($standby, 'SELECT count(*) FROM t', 2);

like(
	sql($standby, 'SELECT state, pid, last_error FROM ddlgate.status'),
	qr/^retrying\|\|this server is a standby/,
	'a standby runs no worker, and says why');
unlike(sql($standby, 'SELECT item FROM ddlgate.check_setup() WHERE NOT ok'), qr/replicat/, 'which is no problem');
like(sql_error($standby, "CALL ddlgate.wait_for_sync('rep')"),
	qr/during recovery/, 'and cannot be waited for');

sql($source, 'ALTER TABLE t ADD note text; INSERT INTO t VALUES (3)');
$standby->promote;
wait_until($standby, 'SELECT state FROM ddlgate.status', 'running');
same_ok($source, $standby, 'promoted, it goes on with nothing lost or repeated');

done_testing;
