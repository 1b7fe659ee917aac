# What roles other than superusers can run and watch.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE ALL\nTABLE *.*;");
my $target = $pair->{target};

sub at_night
{
	my ($script) = @_;

	return $pair->target("SET SESSION AUTHORIZATION night; $script");
}

$pair->source(<<'SQL');
CREATE TABLE t (id int PRIMARY KEY);
INSERT INTO t VALUES (1), (2), (3);
DELETE FROM t WHERE id = 3;
CREATE EXTENSION citext;
CREATE TABLE queue (id serial PRIMARY KEY);
ALTER EXTENSION citext ADD TABLE queue;
INSERT INTO queue DEFAULT VALUES;
SQL
$pair->agree('queue', 'a table that was added to an extension is captured');
$pair->target('CREATE ROLE night IN ROLE pg_monitor; GRANT USAGE ON SCHEMA ddlgate TO night');
is(at_night(q{SELECT * FROM ddlgate.table_stats WHERE table_name = 'public.t'}), 'rep|public.t|3|0|1|0|0', 'pg_monitor reads the counters of each table');
is(at_night(q{SELECT ok FROM ddlgate.check_setup() WHERE item = 'replicat rep'}), 't', 'and calls check_setup');
is(at_night(q{SELECT last_commit_at BETWEEN state_since - interval '1 min' AND now() FROM ddlgate.status}), 't', 'status has the last commit');
like(sql_error($target, q{SET ROLE night; SELECT ddlgate.stop_replicat('rep')}), qr/permission denied/, 'but stops nothing');

$pair->target('GRANT EXECUTE ON ALL ROUTINES IN SCHEMA ddlgate TO night');
my $before = $pair->target('SELECT clock_timestamp()');
is(at_night(qq{SELECT ddlgate.stop_replicat('rep'); SELECT state, state_since > '$before' FROM ddlgate.status}), 'stopped|t', 'a grant lets it stop a replicat');
eventually_is($pair->{source}, 'SELECT has_reader FROM ddlgate.status', 'f', 'which the source shows');
$pair->target('INSERT INTO t VALUES (4); CREATE TABLE u (); DELETE FROM t WHERE id = 1');
at_night(q{SELECT ddlgate.start_replicat('rep')});
$pair->abends('INSERT INTO t VALUES (4), (5)', qr/duplicate key/, 'start it');
at_night(q{SELECT ddlgate.skip_transaction('rep')});
$pair->abends('CREATE TABLE u ()', qr/already exists/, 'skip a transaction');
at_night(q{SELECT ddlgate.skip_ddl('rep'); CALL ddlgate.wait_for_sync('rep')});
is(at_night(q{CALL ddlgate.verify('rep', repair => true); SELECT current_user}), "2\nnight", 'verify tables that it cannot read');
$pair->target('DELETE FROM t');
at_night(q{SELECT ddlgate.reload_table('rep', 't')});
$pair->agree('t', 'and reload one');

like(sql_error($target, "SET ROLE night; $_"), qr/Only superusers/, "not even a grant opens $_")
  for q{SELECT ddlgate.set_params('rep', '')}, q{SELECT ddlgate.alter_replicat('rep', run_as => 'night')},
  q{SELECT ddlgate.drop_replicat('rep')}, q{CALL ddlgate.resync('rep')}, q{SELECT ddlgate.add_credential('a', 'b')};

done_testing();
