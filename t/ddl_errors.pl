# What a statement that fails on the target does: abend, DDLERROR's responses, and skip_ddl.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
replicate($source, $target);

my $round = 0;

# A transaction of three statements, of which the first fails on the target.
sub clash
{
	my ($rules) = @_;

	$round++;
	sql($target, <<~"SQL");
		SELECT ddlgate.set_params('rep', \$\$$rules\nMAP *.*, TARGET *.*;\$\$);
		CREATE TABLE clash_$round (theirs int);
		SQL
	sql($source, <<~"SQL");
		CREATE TABLE before_$round ();
		BEGIN;
		CREATE TABLE clash_$round (ours int);
		CREATE TABLE second_$round (id int PRIMARY KEY);
		INSERT INTO second_$round VALUES (1);
		CREATE TABLE third_$round ();
		COMMIT;
		SQL
	return;
}

sub outcomes
{
	return sql($target, <<~"SQL");
		SELECT string_agg(outcome, ' ' ORDER BY id) FROM ddlgate.history
		WHERE objname ~ '(clash|second|third)_$round\$'
		SQL
}

sub counter
{
	my ($name) = @_;

	return sql($target, "SELECT $name FROM ddlgate.stats WHERE process = 'rep'");
}

clash('');
my $error = wait_for_abend($target);
like($error, $_, "last_error matches $_")
  for qr/42P07/, qr/CREATE TABLE clash_1/, qr/skip_ddl/, qr{[[:xdigit:]]+/[[:xdigit:]]+};
is(sql($target, q{SELECT to_regclass('before_1'), to_regclass('second_1')}),
	'before_1|', 'earlier transactions are applied, and nothing of the failed one');
sql($target, q{SELECT ddlgate.skip_ddl('rep')});
sync($target);
is(outcomes(), 'failed skipped applied applied', 'skip_ddl applies the other two');
is(sql($target, 'TABLE second_1'), 1, 'and the rows');

sql($source, 'CREATE TABLE filled AS SELECT 1 AS id');
sync($target);
sql($target, 'ALTER TABLE filled ADD r float, ADD s float');
sql($source, <<'SQL');
BEGIN;
ALTER TABLE filled ADD r float DEFAULT random();
ALTER TABLE filled ADD s float DEFAULT random();
ALTER TABLE filled ADD kept float DEFAULT random();
COMMIT;
SQL
for my $column (qw(r s))
{
	like(wait_for_abend($target), qr/column "$column"/, "the rewrite that adds $column abends");
	sql($target, q{SELECT ddlgate.skip_ddl('rep')});
}
sync($target);
is( sql($target, 'SELECT kept FROM filled'),
	sql($source, 'SELECT kept FROM filled'),
	'after skip_ddl twice in a transaction, a third rewrite has its own rows alone');

clash('DDLERROR duplicate_table IGNORE');
sync($target);
is(outcomes(),         'ignored applied applied', 'IGNORE applies the other two');
is(counter('ignored'), 4,                         'and is counted, as the skips were');

clash("DDLERROR DEFAULT ABEND\nDDLERROR 955 DISCARD INCLUDE OBJNAME clash*");
sync($target);
is(outcomes(), 'discarded applied applied', 'an Oracle number beats DEFAULT');
is(counter('discarded'), 1, 'DISCARD is counted');
like(PostgreSQL::Test::Utils::slurp_file($target->logfile), qr/WARNING:.*discarded/, 'and warns');

clash('DDLERROR 42P07 IGNORE INCLUDE OBJTYPE \'VIEW\'');
wait_for_abend($target);
sql($target, "DROP TABLE clash_$round; SELECT ddlgate.start_replicat('rep')");
sync($target);
is(outcomes(), 'failed applied applied applied', 'a rule whose clauses do not match leaves the abend');

clash('DDLERROR DEFAULT IGNORE RETRYOP MAXRETRIES 1 RETRYDELAY 1');
sync($target);
is(outcomes() . counter('retried'), 'ignored applied applied1', 'retries come before the response');

clash('DDLERROR DEFAULT ABEND RETRYOP MAXRETRIES 600 RETRYDELAY 1');
wait_until($target, q{SELECT retried > 1 FROM ddlgate.stats});
sql($target, "DROP TABLE clash_$round");
sync($target);
is(outcomes(), 'applied applied applied', 'a retry succeeds once the cause is gone');

sql($target, <<'SQL');
SELECT ddlgate.set_params('rep', $$DDL INCLUDE ALL EXCLUDE OBJTYPE 'TYPE' EXCLUDE OBJTYPE 'ROLE'
	MAP *.*, TARGET *.*;$$)
SQL
sql($source, q{CREATE TYPE mood AS ENUM (); CREATE TABLE diary (m mood)});
like(wait_for_abend($target), qr/EXCLUDE.*OBJTYPE 'TYPE'/, 'the hint names the rule that excluded the type');
sql($target, q{CREATE TYPE mood AS ENUM (); SELECT ddlgate.start_replicat('rep')});
sql($source, 'CREATE ROLE stranger SUPERUSER; SET ROLE stranger; CREATE TABLE strange ()');
like(wait_for_abend($target), qr/CREATE ROLE stranger/, 'the hint names the missing role');

sql($target, <<'SQL');
SELECT ddlgate.set_params('rep', E'DDLERROR DEFAULT IGNORE\nMAP *.*, TARGET *.*;');
CREATE ROLE stranger SUPERUSER;
SELECT ddlgate.start_replicat('rep');
SQL
sync($target);

# A cancelled statement is no apply error, so IGNORE must not drop it.
my $holder = $target->background_psql('app');
$holder->query_safe('BEGIN; LOCK strange');
sql($source, 'ALTER TABLE strange ADD kept int');
wait_until($target, 'SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
$holder->quit;
sync($target);
is(sql($target, 'SELECT count(kept) FROM strange'), 0, 'a cancelled statement is run again');

sql($source, 'CREATE INDEX CONCURRENTLY ON clash_2 (ours); CREATE TABLE after_index ()');
sync($target);
is(sql($target, q{SELECT to_regclass('after_index')}), 'after_index', 'IGNORE covers CONCURRENTLY');

done_testing();
