# ddlgate.wait_for_standbys, and what check_setup() says of either end's standbys.
use strict;
use warnings;

use DdlGate;
use DdlGate::Standby qw(new_standby problems);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

sub configure
{
	my ($node, $setting, $value) = @_;

	sql($node, "ALTER SYSTEM SET $setting = '$value'; SELECT pg_reload_conf()");
	return wait_until($node, "SHOW $setting", $value);
}

sub hint
{
	my ($node, $end) = @_;

	return sql($node, "SELECT coalesce(hint, 'ok') FROM ddlgate.check_setup() WHERE item = 'standbys of the $end'");
}

replicate($source, $target);
sql($source, 'CREATE TABLE t (n int)');
sync($target);
is(problems($source) . problems($target), q{}, 'no finding without standbys');

my $standby = new_standby($source);
like(problems($source), qr/^failover of slot \w+: It is not synchronized/m, 'a standby lacks the slot');
like(hint($source, 'source'), qr/can get ahead/, 'a target can get ahead of it');
configure($source, synchronous_standby_names => 'standby');
like(hint($source, 'source'), qr/can get ahead/, '... even if it is synchronous');
configure($source, 'ddlgate.wait_for_standbys' => 'on');
is(hint($source, 'source'), 'ok', '... unless the stream waits');
sql($source, 'INSERT INTO t VALUES (1)');
same_ok($source, $target, 'what the standby has is sent');

$standby->stop;
sql($source, 'SET synchronous_commit = local; INSERT INTO t VALUES (2)');
$target->wait_for_log(qr/will try again.*synchronous standbys have not confirmed/);
is(sql($target, 'TABLE t'), 1, 'what it lacks is held, and the replicat is told why');
configure($source, synchronous_standby_names => '*');
same_ok($source, $target, 'a replicat that is itself a synchronous standby is not held');
like(hint($source, 'source'), qr/matches its replicat/, '... which is reported');
configure($source, synchronous_standby_names => q{});

$standby = new_standby($target);
like(hint($target, 'target'), qr/ddlgate[.]standby_slots/, 'a target has a standby and no protection');
configure($target, 'ddlgate.standby_slots' => 'standby');
is(hint($target, 'target'), 'ok', 'the setting protects it');
configure($target, 'ddlgate.standby_slots'      => q{});
configure($target, 'ddlgate.synchronous_commit' => 'on');
isnt(hint($target, 'target'), 'ok', 'synchronous commits do not');
configure($target, synchronous_standby_names => 'standby');
is(hint($target, 'target'), 'ok', '... unless there is a synchronous standby');

done_testing;
