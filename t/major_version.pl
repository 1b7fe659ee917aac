# A source goes from 17 to 18 through pg_upgrade, by the manual's steps.
use strict;
use warnings;

use Cwd qw(abs_path);
use DdlGate;
use DdlGate::Standby        qw(follow_recipe recipe);
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

plan skip_all => 'needs PostgreSQL 17 beside 18, which scripts/test installs' if !$ENV{DDLGATE_PG17};

my $RECIPE = 'pg_upgrade of the source';

my $old    = new_server('old', conf => 'autovacuum = off', installation => $ENV{DDLGATE_PG17});
my $new    = new_server('new', initdb => ['--no-data-checksums'], extension => 0);
my $target = new_server('target');

sql($new, 'DROP DATABASE app', 'postgres');
$new->stop;
$new->append_conf('postgresql.conf', 'port = ' . $old->port);

# "rep" is upgraded as the manual says. "away" is stopped meanwhile, and "moved" has its slot advanced afterwards.
my @others = qw(away moved);
sql($target, "CREATE DATABASE $_")             for @others;
sql($target, 'CREATE EXTENSION ddlgate', $_) for @others;
replicate($old, $target, conninfo => conninfo($old) . ' password=stored');
replicate($old, $target, extract_name => $_, replicat_name => $_, target_db => $_) for @others;
sql($old, q{CREATE TABLE t (id serial PRIMARY KEY, note text); INSERT INTO t (note) VALUES ('old')});
sync($target, $_, $_) for @others;
sql($target, q{SELECT ddlgate.stop_replicat('away')}, 'away');
follow_recipe($RECIPE, target => $target);
$old->stop;
wait_until($target, q{SELECT source_drained FROM ddlgate.saved_position}, 't', 'moved');
sql($target, q{SELECT ddlgate.stop_replicat('moved')}, 'moved');

{
	local @ENV{qw(OLD_BIN OLD_DATA NEW_DATA)} = ("$ENV{DDLGATE_PG17}/bin", map { abs_path($_->data_dir) } $old, $new);
	system_or_bail('sh', '-ec', join("\n", 'cd "$0"', recipe($RECIPE, 'sh')), $new->host);
}
$new->{_port} = $old->port;
$new->start;

sql($new, q{ALTER TABLE t ADD r float8 DEFAULT random(); INSERT INTO t (note) VALUES ('new')});
same_ok($new, $target, 'the link goes on');
$_->restart for $new, $target;
sql($new, q{INSERT INTO t (note) VALUES ('restarted')});
same_ok($new, $target, 'also after restarts');

sql($target, q{SELECT ddlgate.start_replicat('away')}, 'away');
like(wait_for_abend($target, 'away', 'away'), qr/pg_upgrade.*advanced by hand.*start_replicat/s,
	'a replicat that did not see the source shut down asks');
sql($target, q{SELECT ddlgate.start_replicat('away')}, 'away');
same_ok($new, $target, 'and goes on when told to', replicat => 'away', target_db => 'away');

sql($new, q{SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn())
	FROM pg_replication_slots WHERE slot_name ~ 'moved'});
sql($target, q{SELECT ddlgate.start_replicat('moved')}, 'moved');
like(wait_for_abend($target, 'moved', 'moved'), qr/pg_upgrade/, 'so does one that was stopped after that');
sql($target, q{SELECT ddlgate.start_replicat('moved')}, 'moved');
like(wait_for_abend($target, 'moved', 'moved'), qr/past the replicat's position/,
	'a slot that has moved since the upgrade is a gap');

done_testing;
