# Rows that cannot be applied: the abend, HANDLECOLLISIONS, REPERROR and IGNOREMISSINGOBJECTS.
use strict;
use warnings;

use DdlGate qw(eventually_is wait_until);
use DdlGate::Pair;
use Test::More;

my $pair    = DdlGate::Pair->new;
my $history = q{SELECT outcome, statement FROM ddlgate.history WHERE objname = 'public.t'};

sub start_afresh
{
	my ($params) = @_;

	$pair->source('TRUNCATE t; INSERT INTO t VALUES (1, 0), (2, 0)');
	$pair->rules($params);
	$pair->target('DELETE FROM ddlgate.history_entry');
	return;
}

$pair->both(<<~'SQL');
	CREATE TABLE t (id int PRIMARY KEY, n int, body text);
	ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	SQL
$pair->target('INSERT INTO t VALUES (700, -1)');
my $error = $pair->abends(
	'INSERT INTO t VALUES (0); INSERT INTO t SELECT generate_series(1, 5000)',
	qr/INSERT of public.t, key \(id\)=\(700\)/,
	'the abend names the one row of a buffer that failed');
like($error, $_, "and has $_") for qr/23505/, qr{[0-9A-F]+/[0-9A-F]+}, qr/HANDLECOLLISIONS/;
is($pair->target('SELECT count(*) FROM t'), 2, 'the transaction before it is applied, and none of it');
is($pair->target($history), 'failed|INSERT of public.t, key (id)=(700)', 'it is in the history');
$pair->resume('DELETE FROM t WHERE id = 700');
$pair->agree('t', 'it goes on from the same place');
$pair->target_is('SELECT inserts FROM ddlgate.stats', 5001, 'having counted each row once');

$pair->target('DELETE FROM t WHERE id = 5');
$pair->abends('UPDATE t SET n = 1 WHERE id = 5', qr/no such row.*\(id\)=\(5\)/s, 'a missing row');
$pair->skip_transaction;

start_afresh('HANDLECOLLISIONS');
$pair->target('DELETE FROM t; INSERT INTO t VALUES (3, -1), (4, -1)');
$pair->source(<<~'SQL');
	INSERT INTO t VALUES (3, 3, NULL), (5, 5, NULL), (6, 6, repeat('x', 9000));
	UPDATE t SET id = 4 WHERE id = 1;
	DELETE FROM t WHERE id = 2;
	SQL
$pair->agree('t', 'HANDLECOLLISIONS');
$pair->target('DELETE FROM t WHERE id = 6');
$pair->abends('UPDATE t SET n = 7 WHERE id = 6', qr/without a value for column "body"/,
	'it does not make up a TOAST value');
$pair->skip_transaction;

$pair->both('CREATE TABLE twins (n int)');
$pair->source('INSERT INTO twins VALUES (1), (1)');
$pair->agree('twins', 'rows without a key do not collide');

start_afresh("REPERROR (1, DISCARD)\nREPERROR (1403, IGNORE)");
$pair->target('DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4, -1)');
$pair->source(<<~'SQL');
	BEGIN;
	UPDATE t SET n = 9;
	INSERT INTO t VALUES (3, 3), (4, 4), (5, 5);
	COMMIT;
	SQL
$pair->target_is('SELECT id, n FROM t ORDER BY 1', '1|9 3|3 4|-1 5|5', 'REPERROR drops only those rows');
$pair->target_is(
	$history,
	'ignored|UPDATE of public.t, key (id)=(2) discarded|INSERT of public.t, key (id)=(4)',
	'each is in the history once');
$pair->target_is('SELECT ignored, discarded FROM ddlgate.stats', '1|1', 'and in the stats');
$pair->target('ALTER TABLE t ADD CONSTRAINT small CHECK (n < 100)');
$pair->abends('INSERT INTO t VALUES (6, 100)', qr/"small"/, 'an error with no rule still abends');

$pair->rules('REPERROR (check_violation, RETRYOP MAXRETRIES 1)');
$pair->resume;
eventually_is($pair->{target}, q{SELECT state, retried FROM ddlgate.status, ddlgate.stats}, 'abended|1',
	'RETRYOP abends when its tries are used up');

$pair->rules('REPERROR (DEFAULT, RETRYOP MAXRETRIES 60)');
$pair->resume;
wait_until($pair->{target}, 'SELECT retried > 1 FROM ddlgate.stats');
$pair->target('ALTER TABLE t DROP CONSTRAINT small');
$pair->target_is('SELECT n FROM t WHERE id = 6', 100, 'and succeeds once the cause is mended');

start_afresh('REPERROR (DEFAULT, IGNORE)');
$pair->target(<<~'SQL');
	CREATE SEQUENCE tries;
	CREATE FUNCTION fail_at_first() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		CASE nextval('tries')
			WHEN 1 THEN RAISE 'to be replayed with care';
			WHEN 2 THEN RAISE deadlock_detected;
			ELSE RETURN NEW;
		END CASE;
	END $$;
	CREATE TRIGGER fail_at_first BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail_at_first();
	ALTER TABLE t ENABLE REPLICA TRIGGER fail_at_first;
	SQL

# A new worker, since the old one may still be careful and would ignore the first error.
$pair->target(q{SELECT ddlgate.stop_replicat('rep'); SELECT ddlgate.start_replicat('rep')});
$pair->source('INSERT INTO t VALUES (3)');
$pair->agree('t', 'a deadlock is never ignored');

$pair->rules('DDLERROR DEFAULT ABEND IGNOREMISSINGOBJECTS');
$pair->source(<<~'SQL');
	CREATE TABLE absent (id int PRIMARY KEY);
	BEGIN;
	INSERT INTO absent VALUES (1);
	INSERT INTO t VALUES (4);
	TRUNCATE absent;
	COMMIT;
	SQL
$pair->agree('t', 'IGNOREMISSINGOBJECTS drops the rows of a missing table');
$pair->target('CREATE TABLE absent (id int PRIMARY KEY)');
$pair->source('INSERT INTO absent VALUES (2)');
$pair->agree('absent', 'until it is there');

done_testing();
