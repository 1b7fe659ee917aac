# A connection string with several hosts leads to the primary, past those that are silent.
use strict;
use warnings;

use DdlGate;
use DdlGate::Standby qw(new_standby);
use IO::Socket::UNIX;
use Test::More;

my $source  = new_server('source');
my $target  = new_server('target', conf => 'wal_receiver_timeout = 0');
my $login   = conninfo($source);
my $standby = new_standby($source);
my $STATUS  = q{SELECT state, substring(last_error, 'is a standby|has not answered') FROM ddlgate.status};

# It accepts connections, and says nothing.
my $SILENT   = 5999;
my $listener = IO::Socket::UNIX->new(Local => $source->host . "/.s.PGSQL.$SILENT", Listen => 50)
  or BAIL_OUT("could not listen: $!");

sub at_ports
{
	my (@ports) = @_;

	return sprintf '%s connect_timeout=1 host=%s port=%s', $login, join(',', ($source->host) x @ports), join ',', @ports;
}

sub alter
{
	my ($conninfo) = @_;

	return sql_error($target, q{SELECT ddlgate.alter_replicat('rep', } . quote_literal($conninfo) . ')');
}

sql($source, 'CREATE TABLE t AS SELECT 1 AS n');
replicate($source, $target, initial_load => 'all', conninfo => at_ports($SILENT, $standby->port, $source->port));
sync($target);
sql($target, q{DELETE FROM t; SELECT ddlgate.reload_table('rep', 'public.t')});
same_ok($source, $target, 'a load, a reload and the stream pass over a silent host and a standby');

# add_replicat, the load, the stream and reload_table each begin with the list.
$listener->blocking(0);
my $callers = 0;
$callers++ while $listener->accept;
is($callers, 4, 'further connections go straight to the server that was reached');

like(alter(at_ports($SILENT, $SILENT)), qr/has not answered for 1000 ms/, 'every host is silent');
like(alter(at_ports($SILENT, $standby->port)), qr/has not answered.*hot standby/s, 'the reason for each host is given');
my $uri = sprintf 'postgresql://ddlgate_login@%1$s:%2$d,%1$s:%3$d/app?connect_timeout=1', $source->host =~ s{/}{%2F}gr,
  $SILENT, $source->port;
is(alter($uri), q{}, 'a URI');

is(alter(at_ports($source->port, $standby->port) . ' target_session_attrs=any'), q{}, 'a list that may lead anywhere');
sync($target);
$source->stop;
eventually_is($target, $STATUS, 'retrying|is a standby', 'a standby without the slot is a passing fault');
$source->start;
sql($source, 'INSERT INTO t VALUES (2)');
same_ok($source, $target, '... that ends when the primary is back');

# The address comes to lead elsewhere after the stream has begun, and after reload_table's own check.
sub lead_to
{
	my ($node) = @_;
	my $proxy = $node->host . '/.s.PGSQL.5998';

	unlink $proxy;
	return symlink $node->host . '/.s.PGSQL.' . $node->port, $proxy;
}

lead_to($source);
alter(at_ports(5998));
sync($target);
sql($target, q{DELETE FROM t});
my $caller = $target->background_psql('app');
$caller->query_safe(q{BEGIN; SELECT ddlgate.reload_table('rep', 'public.t')});
lead_to($standby);
$caller->query_safe('COMMIT');
$caller->quit;
$target->wait_for_log(qr/will try again.*has reached another server/);
lead_to($source);
same_ok($source, $target, 'a proxy that leads a second connection elsewhere is a passing fault');

my $endless = quote_literal(at_ports($SILENT, $source->port) . ' connect_timeout=0');
like(sql_error($target, "SET statement_timeout = 200; SELECT ddlgate.alter_replicat('rep', $endless)"),
	qr/statement timeout/, 'a wait with no limit can be interrupted');

done_testing;
