# Each transaction arrives when it commits, and those of a backlog share commits on the target.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub prepare
{
	my ($name, $script) = @_;

	sql($source, "BEGIN; $script; PREPARE TRANSACTION '$name'");
	return;
}

sub while_stopped
{
	my ($script) = @_;

	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	sql($source, $script);
	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	sync($target);
	return;
}

replicate($source, $target);
sql($source, 'CREATE TABLE keyless (a int); INSERT INTO keyless VALUES (2)');

prepare('waiting', 'INSERT INTO keyless VALUES (3)');
prepare('undone',  'INSERT INTO keyless VALUES (4)');
sync($target);
is(sql($target, 'SELECT count(*) FROM keyless'), 1, 'a prepared transaction does not arrive yet');
sql($source, q{COMMIT PREPARED 'waiting'; ROLLBACK PREPARED 'undone'});
same_ok($source, $target, 'it arrives when it commits');

sql($source, <<'SQL');
CREATE SCHEMA early;
CREATE TABLE early.parent (a int PRIMARY KEY) PARTITION BY RANGE (a);
CREATE TABLE early.leaf PARTITION OF early.parent DEFAULT;
INSERT INTO early.parent VALUES (1);
SQL
prepare('spanning', 'INSERT INTO early.leaf VALUES (2)');
sql($source, <<'SQL');
ALTER SCHEMA early RENAME TO late;
COMMIT PREPARED 'spanning';
INSERT INTO late.parent VALUES (3);
SQL
same_ok($source, $target, 'rows follow a schema that is renamed before they commit');

# Each kind of WAL record, often enough for some to start a run of decoding and some to be in one.
sql($source, 'CREATE TABLE mixed (id int PRIMARY KEY, n int)');
while_stopped(<<'SQL');
DO $$ BEGIN
	FOR i IN 1 .. 1500 LOOP
		INSERT INTO mixed VALUES (i, 0), (i + 1, 0) ON CONFLICT (id) DO UPDATE SET n = mixed.n + i;
		BEGIN
			DELETE FROM mixed WHERE id = i - 7;
			PERFORM 1 / (i % 3);
		EXCEPTION WHEN division_by_zero THEN
		END;
		IF i = 400 THEN TRUNCATE mixed; END IF;
		IF i % 11 = 0 THEN ROLLBACK; ELSIF i % 5 = 0 THEN COMMIT; END IF;
	END LOOP;
END $$;
COPY mixed (id) FROM PROGRAM 'seq 2001 9000';
SQL
same_ok($source, $target, 'a backlog of upserts, savepoints, rollbacks and COPY');

sql($target, q{SELECT ddlgate.stop_replicat('rep')});
sql($source, <<'SQL');
CREATE TABLE held (id int PRIMARY KEY, at timestamptz CHECK (at <= now())) PARTITION BY LIST (id);
CREATE TABLE held_1 PARTITION OF held DEFAULT;
INSERT INTO held VALUES (1), (2), (3);
ALTER TABLE held ADD r float8 DEFAULT random();
CREATE TABLE held_like (LIKE held INCLUDING ALL);
INSERT INTO held_like TABLE held;
TRUNCATE held_like;
DELETE FROM held WHERE id = 1;
SQL
prepare('holder', 'LOCK held, held_like');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
eventually_is($target, 'SELECT count(*) FROM held', 2, 'a later lock on a table does not hold up its changes');
sql($source, q{COMMIT PREPARED 'holder'});

sql($source, 'CREATE TABLE hollow (id int) PARTITION BY LIST (id)');
sql($source, 'BEGIN; LOCK hollow; SAVEPOINT s; TRUNCATE hollow; COMMIT');
same_ok($source, $target, 'a truncate that has nothing to empty');

sql($source, 'CREATE TABLE counted (id int PRIMARY KEY)');
my $ten     = 'DO $$ BEGIN FOR i IN %d..%d LOOP INSERT INTO counted VALUES (i); COMMIT; END LOOP; END $$';
my $commits = 'SELECT count(DISTINCT xmin::text) FROM counted WHERE id > ';
while_stopped(sprintf $ten, 1, 2000);
cmp_ok(sql($target, $commits . 0), '<', 1000, 'a backlog shares commits');
sql($target, q{SELECT ddlgate.add_param('rep', 'GROUPTRANSOPS 1')});
while_stopped(sprintf $ten, 2001, 2100);
is(sql($target, $commits . 2000), 100, 'unless GROUPTRANSOPS forbids it');

done_testing;
