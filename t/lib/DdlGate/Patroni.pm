# A Patroni cluster with an etcd of its own. All of it listens on loopback alone, and ends with the test.
package DdlGate::Patroni;

use strict;
use warnings;

use autodie         qw(fork open);
use Carp            qw(croak);
use DdlGate::Server qw(watch_log);
use HTTP::Tiny;
use JSON::PP                qw(encode_json);
use POSIX                   ();
use PostgreSQL::Test::Utils qw(append_to_file run_log);
use Time::HiRes             qw(sleep time);

my $EDIT_TRIES = 20;

my (@children, @nodes);

sub is_installed
{
	return -x '/usr/bin/patroni' && -x '/usr/bin/etcd';
}

sub _free_address
{
	return '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
}

sub _spawn
{
	my ($log, @command) = @_;
	my $pid = fork;

	return push @children, $pid if $pid;
	open STDOUT, '>>', $log;
	open STDERR, '>&', \*STDOUT;
	delete @ENV{ grep { /\A(?:PATRONI|ETCD)_/ } keys %ENV };
	exec qw(setpriv --pdeathsig KILL), @command or POSIX::_exit(1);
}

# Waits until a URL answers with success.
sub _await
{
	my ($url) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	while (time < $deadline)
	{
		return if HTTP::Tiny->new(proxy => undef, http_proxy => undef)->get($url)->{success};
		sleep 0.1;
	}
	croak "timed out waiting for $url";
}

# Takes over a server, which becomes the leader.
sub new
{
	my ($class, $node) = @_;
	my $self = bless { folder => PostgreSQL::Test::Utils::tempdir(), etcd => _free_address() }, $class;
	my $peer = 'http://' . _free_address();

	$self->{password} = $node->safe_psql('postgres', 'SELECT gen_random_uuid()');
	$node->safe_psql('postgres', "CREATE ROLE patroni SUPERUSER LOGIN PASSWORD '$self->{password}'");
	$node->stop;
	_spawn(
		$node->logfile =~ s/[.]log\z/_etcd.log/r, 'etcd',
		"--data-dir=$self->{folder}/etcd",        "--initial-cluster=default=$peer",
		"--listen-peer-urls=$peer",               "--initial-advertise-peer-urls=$peer",
		map { "--$_-client-urls=http://$self->{etcd}" } qw(listen advertise));
	_await("http://$self->{etcd}/health");
	$self->_start($node);
	$self->await_role($node, 'primary');
	return $self;
}

# A crash of the leader's server is answered by a failover, and the old leader is rewound.
sub _start
{
	my ($self, $node) = @_;
	my $name    = $node->name;
	my $address = '127.0.0.1:' . $node->port;
	my $login   = { username => 'patroni', password => $self->{password} };
	my $api     = $self->{api}{$name} = _free_address();
	my %dynamic = (
		loop_wait               => 1,
		ttl                     => 60,
		primary_start_timeout   => 0,
		maximum_lag_on_failover => 1 << 30,
		postgresql              => {
			use_pg_rewind => \1,
			parameters    => { wal_level => 'logical', max_prepared_transactions => 5, wal_receiver_status_interval => 1 }
		});

	append_to_file(
		"$self->{folder}/$name.yml",
		encode_json(
			{
				scope      => 'test',
				name       => $name,
				restapi    => { listen => $api, connect_address => $api, authentication => $login },
				etcd3      => { host   => $self->{etcd} },
				watchdog   => { mode   => 'off' },
				bootstrap  => { dcs    => \%dynamic },
				postgresql => {
					listen          => $address,
					connect_address => $address,
					data_dir        => $node->data_dir,
					pgpass          => "$self->{folder}/$name.pgpass",
					authentication  => { superuser => $login, replication => $login },
					basebackup      => [ 'no-sync', { checkpoint => 'fast' } ],
					pg_hba => [ 'local all all trust', map { "host $_ patroni 127.0.0.1/32 scram-sha-256" } qw(all replication) ]
				}
			}));
	push @nodes, $node;
	return _spawn($node->logfile, 'patroni', "$self->{folder}/$name.yml");
}

# Takes a node that has no data directory yet.
sub add_standby
{
	my ($self, $node) = @_;

	watch_log($node);
	$self->_start($node);
	return $self->await_role($node, 'replica');
}

# The role is "primary", "replica" or "synchronous".
sub await_role
{
	my ($self, $node, $role) = @_;

	return _await("http://$self->{api}{$node->name}/$role");
}

# Merges YAML into the cluster's configuration.
sub edit_config
{
	my ($self, $yaml) = @_;
	my $file = "$self->{folder}/edit" . ++$self->{edits};

	append_to_file($file, $yaml);

	# It refuses if the leader writes the configuration at the same time, as it does when it starts.
	for (1 .. $EDIT_TRIES)
	{
		return if run_log([ 'patronictl', '-c', "$self->{folder}/" . $nodes[0]->name . '.yml',
			qw(edit-config --force --quiet --apply), $file ]);
		sleep 0.5;
	}
	croak 'patronictl could not change the configuration';
}

END
{
	my $status = $?;

	kill 'KILL', @children;
	waitpid $_, 0 for @children;
	PostgreSQL::Test::Utils::system_log(qw(pg_ctl stop --mode=immediate --pgdata), $_->data_dir) for @nodes;
	$? = $status;    ## no critic (RequireLocalizedPunctuationVars)
}

1;
