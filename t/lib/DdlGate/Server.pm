# Throw-away servers, reachable only through a private Unix socket.
#
# Copying a data directory is much quicker than initdb, so the Nth server of every test file is a
# copy of the Nth template in $DDLGATE_TEMPLATES. Servers of one file thus still differ in their
# system identifiers, as real ones do.
package DdlGate::Server;

use strict;
use warnings;

use autodie;
use Exporter   qw(import);
use Fcntl      qw(LOCK_EX);
use File::Path qw(remove_tree);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(new_server discard_server alarms_in_log watch_log);

# A server recovers from a crash so quickly that a test might pass in spite of one. Tests kill
# with signals 3 and 9 only, so any other is a fault.
my $CRASH = qr/terminated by signal (?![39]:)|TRAP:|PANIC:/;

# The server only warns of what was left open at the end of a transaction, or of damaged memory.
my $LEAK = join '|', 'not closed', '\bleak(?:ed)?\b', 'still active', 'snapshots seem to remain',
  'non-empty SPI stack', 'skipping cleanup for portal', 'own a lock of type', 'lock held at commit',
  'Transaction while in \w+ state', 'problem in (?:alloc set|slab|Generation|Bump)', 'write past chunk end';

my (@servers, @watched);

# The superuser's name must not depend on who runs the tests.
INIT { $ENV{PGUSER} = 'postgres' }    ## no critic (RequireLocalizedPunctuationVars)

sub _initdb
{
	my ($node, $directory, @options) = @_;

	system_or_bail($node->installed_command('initdb'),
		qw(--no-sync --auth=trust --username=postgres --encoding=UTF8 --locale=C.UTF-8),
		@options, $directory);
	return;
}

sub _copy_template
{
	my ($node) = @_;
	my $template = sprintf '%s/%s-%d', $ENV{DDLGATE_TEMPLATES}, $node->pg_version, scalar @servers;

	open my $lock, '>', "$template.lock";
	flock $lock, LOCK_EX;
	if (!-d $template)
	{
		remove_tree("$template.new");
		_initdb($node, "$template.new");
		rename "$template.new", $template;
	}
	close $lock;
	system_or_bail('cp', '-a', $template, $node->data_dir);
	return;
}

sub _configure
{
	my ($node, $extra) = @_;
	my ($host, $port)  = ($node->host, $node->port);
	my ($known) = run_command([ $node->installed_command('postgres'), '--describe-config' ]);

	$node->append_conf('postgresql.conf', <<~"CONF");
		listen_addresses = ''
		unix_socket_directories = '$host'
		port = $port
		fsync = off
		shared_buffers = 32MB
		timezone = UTC
		log_line_prefix = '%m [%p] %b '
		shared_preload_libraries = 'ddlgate'
		wal_level = logical
		max_worker_processes = 16
		max_prepared_transactions = 4
		CONF
	$node->append_conf('postgresql.conf', "output_plugin_libraries = 'pgoutput, ddlgate'")
	  if $known =~ /^output_plugin_libraries\b/m;
	$node->append_conf('postgresql.conf', $extra) if defined $extra;
	return;
}

# A started server whose database "app" has the extension. Options:
#   conf           more settings, which override the usual ones
#   initdb         a list of options for initdb, such as another encoding
#   extension      false leaves out CREATE EXTENSION
#   installation   the prefix of another installation to run from
#   port           for a server that will also listen on TCP
#   other_version  true takes the older installation in $DDLGATE_OTHER_PG, if that is set
sub new_server
{
	my ($name, %option) = @_;
	my $node = PostgreSQL::Test::Cluster->new(
		$name,
		port         => $option{port} // 6000 + @servers,
		install_path => $option{other_version} ? $ENV{DDLGATE_OTHER_PG} : $option{installation});

	push @servers, $node;
	if ($ENV{DDLGATE_TEMPLATES} && !$option{initdb})
	{
		_copy_template($node);
	}
	else
	{
		_initdb($node, $node->data_dir, @{ $option{initdb} // [] });
	}
	mkdir $_ for $node->backup_dir, $node->archive_dir;
	_configure($node, $option{conf});
	$node->start;
	$node->safe_psql('postgres', 'CREATE DATABASE app');
	$node->safe_psql('app',      'CREATE EXTENSION ddlgate') if $option{extension} // 1;
	return $node;
}

# The lines of a server's log that tell of a crash or a leak.
sub alarms_in_log
{
	my ($node) = @_;

	return if !-e $node->logfile;
	my $log = slurp_file($node->logfile);

	# The server's own REINDEX releases a lock that it never took, if its index is dropped just then.
	$log =~ s/^.*?(\[\d+\]).*own a lock of type.*\n(?=(?:.*\n){0,20}?.*\1.*STATEMENT: +REINDEX INDEX)//mg;
	return grep { /$CRASH|WARNING: .*(?:$LEAK)/ } split /\n/, $log;
}

# Removes the newest server, whose port and template the next one takes. Its log stays, and it is
# for the caller to ask for alarms_in_log(). With keep_data, its data directory is moved beside the log.
sub discard_server
{
	my (%option) = @_;
	my $node = pop @servers;

	$node->stop('immediate', fail_ok => 1);
	rename $node->data_dir, $node->logfile =~ s/[.]log\z/.data/r if $option{keep_data};
	remove_tree($node->basedir);
	return $node;
}

# Has a crash or leak fail the file, on a server that new_server() did not make.
sub watch_log
{
	my ($node) = @_;

	push @watched, $node;
	return;
}

END
{
	for my $node (@servers, @watched)
	{
		my @alarms = alarms_in_log($node) or next;

		diag(join "\n", 'a crash or leak in ' . $node->logfile . ':', splice @alarms, 0, 20);
		$? ||= 1;    ## no critic (RequireLocalizedPunctuationVars)
	}
}

1;
