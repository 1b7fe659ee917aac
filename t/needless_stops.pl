# A lock timeout only delays the replicat, and an error rule leaves other statements alone.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair   = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;");
my $target = $pair->{target};
my $reader = $target->background_psql('app');

$pair->source('CREATE TABLE t (id int)');
$pair->rows(q{ALTER DATABASE app SET lock_timeout = '50ms'; SELECT ddlgate.stop_replicat('rep')});
$pair->resume;

# The state that a script on the source leads to, while the target's table is locked.
sub state_when_locked
{
	my ($rules, $script) = @_;

	$pair->rules("DDL INCLUDE ALL\n$rules");
	$reader->query_safe('BEGIN; LOCK t');
	$pair->source($script);
	wait_until($target, q{SELECT last_error ~ 'lock timeout' FROM ddlgate.status});
	my $abended = $pair->target(q{SELECT state = 'abended' FROM ddlgate.status});
	$reader->query_safe('COMMIT');
	return $abended eq 't' ? 'abended' : 'delayed';
}

is(state_when_locked(q{}, 'ALTER TABLE t ADD a int'), 'delayed', 'a statement waits');
is(state_when_locked(q{}, 'CREATE INDEX CONCURRENTLY ON t (a)'), 'delayed', 'so does a concurrent one');
is(state_when_locked('DDLERROR DEFAULT IGNORE', 'ALTER TABLE t ADD b int'), 'delayed', 'DEFAULT is no rule for it');
is(state_when_locked('REPERROR (DEFAULT, DISCARD)', 'INSERT INTO t VALUES (1, 2, 3)'), 'delayed', 'nor for a row');
$pair->agree('t', 'and nothing is lost');
is(state_when_locked('DDLERROR 55P03 ABEND', 'ALTER TABLE t ADD c int'), 'abended', 'a rule that names it holds');
$pair->resume;

$pair->rules("DDL INCLUDE ALL\nDDLERROR 42710 IGNORE");
$pair->target(q{CREATE TYPE there AS ENUM ('a')});
my $USE = $target->pg_version >= 17 ? 'b' : 'a';
$pair->source(<<"SQL");
BEGIN;
INSERT INTO t VALUES (2);
CREATE TYPE there AS ENUM ('a');
CREATE TYPE e AS ENUM ('a');
ALTER TYPE e ADD VALUE 'b';
CREATE TABLE labelled (x e PRIMARY KEY);
INSERT INTO labelled VALUES ('$USE');
COMMIT;
SQL
$pair->target_is('TABLE labelled; SELECT count(*) FROM t', "$USE 2", 'a transaction uses its own new label');
$pair->target_is(q{SELECT objname FROM ddlgate.history WHERE outcome = 'ignored'},
	'public.there', 'while the rule covers the enum that failed');

$reader->quit;
done_testing;
