# An apply error stops the replicat at the right transaction; a passing fault never does.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');
my $START  = q{SELECT ddlgate.start_replicat('rep')};
my $IDS    = q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM t};
my $WORKER = q{(SELECT pid FROM ddlgate.status WHERE name = 'rep')};

# The transactions wait as a backlog, so that they share a group.
sub backlog
{
	my ($on_target, @transactions) = @_;

	sql($target, "SELECT ddlgate.stop_replicat('rep'); DELETE FROM t; $on_target");
	sql($source, join "\n", map { "INSERT INTO t VALUES $_;" } @transactions);
	sql($target, $START);
	return;
}

replicate($source, $target);
sql($source, 'CREATE TABLE t (id int PRIMARY KEY)');
sync($target);

backlog('INSERT INTO t VALUES (4)', '(1)', '(2)', '(3), (4)', '(5)');
my $error = wait_for_abend($target);
my $xid   = sql($source, 'SELECT xmin FROM t WHERE id = 4');
is(sql($target, $IDS), '1 2 4', 'earlier transactions of a group commit, and none of the failed one');
like($error, qr/SQLSTATE 23505/,                                     'the error has its SQLSTATE');
like($error, qr/transaction $xid, committed at [0-9A-F]+\/[0-9A-F]+/, 'the transaction to blame');
like($error, qr/\(id\)=\(4\)/,                                       'the key');
like($error, qr/HINT: .*skip_transaction/,                           'and the next step');
is(sql($target, q{SELECT error FROM ddlgate.history WHERE outcome = 'failed'}),
	$error, 'the history has it once');
is(sql($target, 'SELECT errors, inserts FROM ddlgate.stats'), '1|2', 'the replay counts nothing twice');

sql($target, "DELETE FROM t WHERE id = 4; $START");
sync($target);
is(sql($target, $IDS), '1 2 3 4 5', 'once mended, it goes on from the same place');

backlog('INSERT INTO t VALUES (12)', '(11), (12)', '(13)');
wait_for_abend($target);
sql($target, q{SELECT ddlgate.skip_transaction('rep')});
sync($target);
is(sql($target, $IDS), '12 13', 'skip_transaction skips that transaction alone');
is( sql($target, <<~'SQL'), 't', 'and is recorded at its position');
	SELECT source_lsn = (SELECT max(source_lsn) FROM ddlgate.history WHERE outcome = 'failed')
	FROM ddlgate.history WHERE outcome = 'skipped'
	SQL

# A deferred trigger fails inside the commit, when the position has already been handed over.
sql($target, <<'SQL');
CREATE TABLE verdict (code text);
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
	chosen text := (SELECT code FROM public.verdict);
BEGIN
	IF chosen IS NOT NULL THEN
		RAISE 'refused' USING ERRCODE = chosen;
	END IF;
	RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON t INITIALLY DEFERRED
FOR EACH ROW EXECUTE FUNCTION refuse();
ALTER TABLE t ENABLE REPLICA TRIGGER refuse;
SQL
backlog(q{INSERT INTO verdict VALUES ('23514')}, '(21)');
like(wait_for_abend($target), qr/refused/, 'an error in the commit abends');
sql($target, "DELETE FROM verdict; $START");
sync($target);
is(sql($target, $IDS), '21', 'and does not move the position');

sql($target, q{SELECT ddlgate.add_param('rep', 'REPERROR (DEFAULT, IGNORE)')});
backlog('INSERT INTO t VALUES (33)', '(31)', '(32), (33), (34)', '(35)');
sync($target);
is(sql($target, $IDS), '31 32 33 34 35', 'REPERROR drops one row of a group');

backlog(q{INSERT INTO verdict VALUES ('40P01')}, '(41)');
wait_until($target, q{SELECT state = 'retrying' AND last_error ~ '40P01' FROM ddlgate.status});
sql($target, 'DELETE FROM verdict');
sync($target);
is(sql($target, $IDS), '41', 'a deadlock is retried, whatever REPERROR says');

sql($target, q{BEGIN; LOCK t; PREPARE TRANSACTION 'holder'});
sql($source, 'INSERT INTO t VALUES (42)');
for my $signal (qw(cancel terminate))
{
	wait_until($target, "SELECT wait_event_type FROM pg_stat_activity WHERE pid = $WORKER", 'Lock');
	sql($target, "SELECT pg_${signal}_backend($WORKER)");
}
sql($target, q{COMMIT PREPARED 'holder'});
sync($target);
is(sql($target, $IDS), '41 42', 'so are a cancel and a termination');

sql($target, q{SELECT ddlgate.stop_replicat('rep')});
sql($target, "SELECT pg_replication_origin_drop(roname) FROM pg_replication_origin; $START");
sql($source, 'INSERT INTO t VALUES (43)');
sync($target);
is(sql($target, $IDS), '41 42 43', 'a stopped replicat that lost its origin goes on from where it stopped');

done_testing;
