# The queries and alerts in monitoring/, with Debian's exporter and promtool.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use HTTP::Tiny;
use IO::Socket::INET;
use IPC::Run;
use PostgreSQL::Test::Utils qw(append_to_file command_ok slurp_file);
use Cwd qw(abs_path);
use Test::More;
use Time::HiRes qw(sleep);

my $pair = DdlGate::Pair->new;

# A server's metrics, by name.
sub scrape
{
	my ($node) = @_;
	my $address = '127.0.0.1:' . IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1)->sockport;
	my $response;

	sql($node, 'CREATE ROLE exporter LOGIN IN ROLE pg_monitor');
	local $ENV{DATA_SOURCE_NAME} = sprintf 'host=%s port=%d dbname=app user=exporter sslmode=disable', $node->host, $node->port;
	delete local @ENV{ grep { /^PG/ } keys %ENV };
	my $exporter = IPC::Run::start([ 'prometheus-postgres-exporter', "--web.listen-address=$address", '--extend.query-path=monitoring/queries.yaml' ]);
	for (1 .. 10 * $PostgreSQL::Test::Utils::timeout_default)
	{
		last if ($response = HTTP::Tiny->new(proxy => undef, http_proxy => undef)->get("http://$address/metrics"))->{success};
		sleep 0.1;
	}
	$exporter->kill_kill;
	return $response->{content} =~ /^(ddlgate_\w+)\{.*\} (\S+)$/mg;
}

$pair->both('CREATE TABLE t (id int PRIMARY KEY)');
$pair->target('INSERT INTO t VALUES (3)');
$pair->abends('INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (3)', qr/duplicate key/, 'a replicat abends');
wait_until($pair->{source}, 'SELECT has_reader FROM ddlgate.status', 'f');
my %metric = (scrape($pair->{source}), scrape($pair->{target}));
is_deeply([ @metric{qw(ddlgate_replicat_abended ddlgate_replicat_retrying ddlgate_process_rows_total ddlgate_slot_has_reader)} ],
	[ 1, 0, 2, 0 ], 'the exporter shows it on both ends');
is_deeply([ grep { !exists $metric{$_} } slurp_file('monitoring/alerts.yaml') =~ /\bddlgate_\w+/g ], [], 'and has every metric that an alert uses');

my $rules = abs_path('monitoring/alerts.yaml');
my $cases = $pair->{source}->basedir . '/alerts_test.yaml';
my $series = join q{}, map { "      - {series: '$_\{name=\"rep\"}', values: '$metric{$_}x20'}\n" } grep { $metric{$_} ne 'NaN' } sort keys %metric;
append_to_file($cases, <<"YAML");
rule_files: [$rules]
tests:
  - interval: 1m
    input_series:
$series
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="DdlgateAbended"}', value: 1}
          - {labels: '{alertname="DdlgateSlotUnread"}', value: 1}
YAML
command_ok([ qw(promtool test rules), $cases ], 'those values fire the two alerts that they should');

done_testing();
