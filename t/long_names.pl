# A name that the target's encoding must shorten keeps its values, or abends the replicat.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source', initdb => [ '--encoding=LATIN1', '--locale=C' ]);
my $target = new_server('target');

# Forty of these take 40 bytes on the source, and would take 80 on the target.
my $LONG = "\xE9" x 40;

sub abends
{
	my ($script, $pattern, $name) = @_;

	sql($source, "SET client_encoding = latin1; $script");
	like(wait_for_abend($target), $pattern, $name);
	sql($target, q{SELECT ddlgate.skip_transaction('rep')});
	return sync($target);
}

replicate($source, $target);
sql($source, <<"SQL");
SET client_encoding = latin1;
CREATE TABLE t ($LONG int PRIMARY KEY, n int CONSTRAINT c$LONG CHECK (n > 0));
INSERT INTO t VALUES (1, 1), (2, 2);
UPDATE t SET n = 3 WHERE n = 2;
ALTER TABLE t ADD a$LONG int DEFAULT pg_backend_pid(), DROP CONSTRAINT c$LONG;
ALTER TABLE t ADD b$LONG float8 DEFAULT random();
INSERT INTO t VALUES (3, 0);
SQL
sync($target);
is(sql($target, 'TABLE t ORDER BY 1'), sql($source, 'TABLE t ORDER BY 1'), 'columns keep their values');

abends("ALTER TABLE t ADD IF NOT EXISTS ${LONG}2 int", qr/had to be shortened/, 'IF NOT EXISTS could find another');
abends('INSERT INTO t VALUES (4)', qr/two columns of table public.t/, 'two columns could become one');
abends("CREATE TABLE $LONG AS SELECT 1", qr/longer than 63 bytes/, 'and so could two tables');

done_testing;
