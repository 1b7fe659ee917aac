# One seed of the workload, from new servers to a verdict.
package DdlGate::Workload::Trial;

use strict;
use warnings;

use Carp qw(croak);
use DdlGate;
use DdlGate::Server qw(alarms_in_log discard_server);
use DdlGate::Switchover qw(switchover_call);
use DdlGate::Verify qw(finds_ok);
use DdlGate::Workload;
use DdlGate::Workload::Faults   qw(fault_names strike);
use DdlGate::Workload::Partial  qw(begin_partial partial_ok);
use DdlGate::Workload::Settings qw(odd_defaults);
use List::Util                  qw(any shuffle);
use PostgreSQL::Test::Utils     qw(slurp_file);
use Test::More;
use Time::HiRes qw(sleep time);

my $EXTRACT  = "DDL INCLUDE ALL\nDDLOPTIONS GETREPLICATES\nGETREPLICATES\nTABLE *.*;\nSEQUENCE *.*;";
my $PATIENCE = $PostgreSQL::Test::Utils::timeout_default;

# With enable_seqscan off, the server would spend seconds compiling each query of the catalog.
my $CONF = <<'CONF';
ddlgate.load_split_size = 32kB
deadlock_timeout = 20ms
jit = off
log_error_verbosity = verbose
max_prepared_transactions = 5
CONF

# The stops that a careless workload can bring: words that name each among those in docs/errors.md,
# and the replicat's error.
my @STOPS = (
	[ 'another transaction renames', qr/(?:schema|type) "[^"]*\b[sy]\d+(?:\[\])?" does not exist/ ],
	[ 'another transaction renames', qr/schema "\w+" was renamed on the source before the statement/ ],
	[ 'label',                       qr/enum label "\w+" was renamed on the source before the statement/ ],
	[ 'composite type',              qr/composite type "\w+" was altered on the source before the statement/ ],
	[ 'constraint on a domain',      qr/\Acannot alter type .* uses it.*statement: ALTER DOMAIN/s ],
	[ 'constraint on a domain',      qr/\Avalue for domain .* violates check.*statement: ALTER TABLE/s ],
	[ 'hash',                        qr/a partition of table .* cannot be (?:truncated|dropped or detached) alone/ ]);

# Options, beside seed, only, careless and partial, which go to DdlGate::Workload:
#   seconds   for how long the clients run, at least
#   faults    the names of the faults to strike in that time
#   until     a function of the workload; the clients also run until it returns true
#   rules     more parameters for each replicat
#   parallel  true gives each replicat four workers
#   load      true starts with an initial load, of a source that has been worked on and still is
#   reloads   true reloads a table now and again
#   verifies  true compares and repairs now and again, and switches over at the end
#   run_as    true has one role without special rights do everything, on every server
#   cascade   true puts a third server in the middle
#   defaults  true gives each database odd settings of its own
sub new
{
	my ($class, %option) = @_;

	return bless { %option, servers => [], struck => [], resumed => {} }, $class;
}

sub _targets
{
	my ($self) = @_;

	return @{ $self->{servers} }[ 1 .. $#{ $self->{servers} } ];
}

sub _link
{
	my ($self, $number) = @_;

	my @arguments = (
		@{ $self->{servers} }[ $number - 1, $number ],
		extract      => $self->{partial} && $number == 1 ? undef : $EXTRACT,
		replicat     => "DDL INCLUDE ALL\n" . ($self->{rules} // q{}) . ($self->{parallel} ? "\nAPPLY_PARALLELISM 4" : q{}) . "\nMAP *.*, TARGET *.*;",
		initial_load => $self->{load} && $number == 1 ? 'all' : 'none',
		load_jobs    => 1 + $self->{seed} % 3,
		$self->{run_as} ? (run_as => 'maker') : ());

	# A concurrent index build waits for add_extract's snapshot, and add_extract then gives way.
	while (!eval { replicate(@arguments); 1 })
	{
		croak $@ if $@ !~ /deadlock detected.*add_extract/s;
	}
	return;
}

sub _is_named
{
	my ($words) = @_;
	my ($stops) = slurp_file('docs/errors.md') =~ /^## Known causes\n(.*)/ms;

	return index($stops =~ s/\s+/ /gr, $words) >= 0;
}

# A load stops at a pending detach whose parent has changed. Does what docs/errors.md says to do.
sub _resume_load
{
	my ($self, $node, $error) = @_;
	my ($partition) = $error =~ /^CONTEXT: statement: ALTER TABLE ONLY .* ATTACH PARTITION (.*) (?:FOR VALUES|DEFAULT)/m;
	my ($orphan)    = $error =~ /\Apg_dump leaves out .* of table (.*), which the source marks as inherited/;

	return if !$self->{loading} || !($partition //= $orphan) || !_is_named('load that finds a pending detach');
	my $relation = 'to_regclass(' . quote_literal($partition) . ')';

	return if !$orphan && sql($self->{servers}[0], "SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = $relation") ne 't';

	# The drop may lose a deadlock, and is then tried again.
	return 1 if sql_error($self->{servers}[0], "DROP TABLE $partition CASCADE") =~ /ERROR/;
	$self->{workload}->remark("the load stopped at $partition, whose detach was pending");
	$self->{resumed}{'a pending detach'}++;
	sql($node, q{SELECT ddlgate.start_replicat('rep')});
	return 1;
}

# Rows that an unlogged table has kept can fail a later constraint. Does what docs/errors.md says.
sub _resume_unlogged
{
	my ($self, $node, $error) = @_;

	return if $error !~ /[(]SQLSTATE 23.*^CONTEXT: (?:statement|applying TRUNCATE)/ms || !_is_named('table that was `SET UNLOGGED`');
	return if !sql($node, <<~'SQL');
		SET session_replication_role = replica;
		SELECT format('WITH gone AS (DELETE FROM ONLY %s RETURNING 1) TABLE gone LIMIT 1', oid::regclass) FROM pg_class
		WHERE relpersistence = 'u' AND relkind = 'r' AND relname <> 'scratch' \gexec
		SQL
	$self->{workload}->remark('a constraint failed, and the unlogged tables of ' . $node->name . ' were emptied');
	$self->{resumed}{'an unlogged table'}++;
	sql($node, q{SELECT ddlgate.start_replicat('rep')});
	return 1;
}

sub _check_for_abend
{
	my ($self) = @_;

	for my $node ($self->_targets)
	{
		my (undef, $error) = $node->psql('app', q{SELECT last_error FROM ddlgate.status WHERE state = 'abended'});

		$self->{abend} = $error =~ s/\nHINT: .*//sr;
		croak $node->name . " abended: $self->{abend}\n"
		  if $error && !$self->_resume_load($node, $error) && !$self->_resume_unlogged($node, $error);
	}
	return;
}

# Waits until a function returns true. Dies as soon as a replicat abends or a server crashes.
sub _await
{
	my ($self, $what, $done) = @_;
	my $deadline = time + $PATIENCE;

	while (time < $deadline)
	{
		$self->_check_for_abend;
		return if $done->();
		sleep 0.05;
	}
	croak "timed out waiting for $what";
}

sub _ledger
{
	my ($node) = @_;
	my (undef, $count) = $node->psql('app', q{SELECT count(*) FROM public.ledger, ddlgate.status
		WHERE name = 'rep' AND state = 'running'});

	return $count || 0;
}

# Each fault is to hit a stream that is working.
sub _await_progress
{
	my ($self) = @_;
	my $last   = $self->{servers}[-1];
	my $before = _ledger($last);

	return $self->_await('a transaction to arrive', sub { _ledger($last) > $before });
}

sub _set_up
{
	my ($self) = @_;

	for my $name ('source', $self->{cascade} ? 'middle' : (), 'target')
	{
		my $node = new_server("${name}_$self->{seed}", conf => $CONF);

		push @{ $self->{servers} }, $node;

		# A replicat with run_as can make no role, and grant nothing that is not its own.
		conninfo($node);
		sql($node, 'CREATE ROLE maker; ALTER DATABASE app OWNER TO maker');
		sql($node, odd_defaults()) if $self->{defaults};
	}
	my $source = $self->{servers}[0];

	begin_partial($source) if $self->{partial};
	$self->_link($_) for reverse(($self->{load} ? 2 : 1) .. $#{ $self->{servers} });
	sql($source, ($self->{run_as} ? 'SET ROLE maker;' : q{}) . slurp_file('t/workload/schema.sql'));
	$self->{journal}  = $source->logfile =~ s/source_(\d+)[.]log\z/statements_$1.sql/r;
	$self->{workload} = DdlGate::Workload->new(
		%{$self}{qw(seed only careless partial reloads journal)},
		source => $source,
		role   => $self->{run_as} && 'maker');
	return;
}

sub _strike
{
	my ($self, $fault, $link) = @_;

	$self->{workload}->remark("$fault of link $link");
	$self->_await("a chance to $fault", sub { strike($fault, @{ $self->{servers} }[ $link, $link + 1 ]) });
	return push @{ $self->{struck} }, $fault;
}

sub _pause
{
	my ($self, $seconds) = @_;
	my $due = time + $seconds;

	return $self->_await('the time to pass', sub { time >= $due });
}

# The clients' DDL would leave pg_dump no gap, so it rests until the definitions are in. The load then
# waits at its largest table, and each fault makes it apply a backlog to the tables that it lacks.
sub _load
{
	my ($self) = @_;
	my ($source, $target) = @{ $self->{servers} };
	my $workload = $self->{workload};
	my $ballast  = ($self->{run_as} ? 'SET ROLE maker;' : q{}) . 'CREATE TABLE public.ballast (n int PRIMARY KEY);';

	# A walsender whose replicat reads nothing cannot say its last words.
	my @faults = grep { $_ ne 'terminate the walsender' } shuffle(fault_names());

	sql($source, "$ballast INSERT INTO public.ballast SELECT generate_series(1, 20000); ANALYZE public.ballast");
	sql($target, "$ballast RESET ROLE; BEGIN; LOCK public.ballast IN SHARE MODE; PREPARE TRANSACTION 'gate'");
	$workload->start('reorders');
	$self->_pause($self->{seconds} / 4);
	$self->_await('something to load', sub { ($workload->tally->{transaction} // 0) >= 100 });
	$workload->leave_out('ddl');
	$self->_link(1);
	$workload->remark('the initial load begins');
	local $self->{loading} = 1;
	$self->_await('the definitions', sub { sql($target, 'SELECT count(*) FROM ddlgate.reload_request') });
	$workload->leave_out('reorders');

	for my $number (0 .. 3)
	{
		$self->_pause($number < 2 ? $self->{seconds} / 10 : rand 0.5);
		sql($target, q{COMMIT PREPARED 'gate'}) if $number == 2;
		$self->_strike($faults[$number], 0);
	}
	$self->_await('the initial load', sub { _ledger($target) });
	$workload->remark('the initial load is done');
	return $workload->leave_out;
}

# It may have been dropped, renamed or made unlogged since it was picked.
sub _reload
{
	my ($self, $link) = @_;
	my ($source, $target) = @{ $self->{servers} }[ $link, $link + 1 ];
	my @tables = split /\n/, sql($source, <<~'SQL');
		SET client_encoding = UTF8;
		SELECT format('%I.%I', nspname, relname) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND nspname ~ '^s[0-9]' ORDER BY 1
		SQL
	my $table = $tables[ rand @tables ] // return;

	$self->_check_for_abend;
	my $error = sql_error($target, 'SET client_encoding = UTF8; SELECT ddlgate.reload_table(' . q{'rep', } . quote_literal($table) . ')');

	croak $error if $error =~ /ERROR/ && $error !~ /does not exist on the source|captures no rows/;
	return $self->{workload}->remark("reload $table of link $link");
}

# A stray row gives the repair something to do. Nothing else may differ, but for what is half done.
sub _verify
{
	my ($self, $link) = @_;
	my $target = $self->{servers}[ $link + 1 ];
	my $planted = $target == $self->{servers}[-1] ? sql($target, 'INSERT INTO public.ledger DEFAULT VALUES RETURNING 1') : 0;

	$self->{workload}->remark("verify link $link");
	my $error = sql_error($target, "SET statement_timeout = '$PATIENCE s'; CALL ddlgate.verify('rep', repair => true)");

	$self->_check_for_abend;
	croak $error if $error =~ /ERROR/ && $error !~ /has abended/;

	# It was resumed after a named stop.
	return sql($target, 'DELETE FROM public.ledger WHERE client IS NULL') if $error =~ /ERROR/;
	my $found = sql($target, <<~'SQL');
		SET client_encoding = UTF8;
		SELECT concat_ws(' ', kind, object, key, detail, repaired) FROM ddlgate.differences
		WHERE kind <> 'unjudged' OR detail !~ 'while it was being read|gave way|although the extract withholds it'
		SQL

	croak "verify found: $found" if $found !~ ($planted ? qr/\Aextra public.ledger .*\n.* t\z/ : qr/\A\z/);
	return;
}

sub _switch_over
{
	my ($self) = @_;
	my ($old, $new) = @{ $self->{servers} };

	sql($new, switchover_call($old, $new));
	return finds_ok($old, q{}, "seed $self->{seed}: the way back finds the ends equal");
}

sub _work
{
	my ($self) = @_;
	my @faults = @{ $self->{faults} };

	$self->{load} ? $self->_load : $self->{workload}->start;
	my $start = time;

	for my $number (0 .. @faults)
	{
		my $due  = $start + $self->{seconds} * ($number + 1) / (@faults + 1);
		my $link = int rand $#{ $self->{servers} };

		$self->_await_progress;
		$self->_verify($link) if $self->{verifies} && $number % 2;
		$self->_reload($link) if $self->{reloads};
		$self->_await('the time to pass', sub { time >= $due });
		$self->_strike($faults[$number] // last, $link);
	}
	return $self->_await('the mix', sub { $self->{until}->($self->{workload}) }) if $self->{until};
	return;
}

sub _compare
{
	my ($self) = @_;
	my ($source, @targets) = @{ $self->{servers} };

	$self->{workload}->tidy;
	for my $node (@targets)
	{
		$self->_await($node->name . ' to catch up',
			sub { !sql_error($node, q{CALL ddlgate.wait_for_sync('rep', '5 s')}) });
	}
	sql($_, 'SET ddlgate.capture = off; ALTER DATABASE app RESET ALL') for $source, @targets;
	return partial_ok($source, $targets[-1], "seed $self->{seed}") if $self->{partial};
	return !grep { !same_ok($source, $_, "seed $self->{seed}: " . $_->name . ' ends equal', loaded => $self->{load}) } @targets;
}

# Whether a statement stopped at a constraint that names a table by its OID on the source.
sub _loaded_foreign_oid
{
	my ($self) = @_;
	my ($oid)  = $self->{abend} =~ /\Acould not open relation with OID (\d+).*^CONTEXT: statement/ms;

	return $self->{load} && $oid && any {
		sql($_, "SELECT count(*) FROM pg_constraint
			WHERE pg_get_expr(conbin, conrelid) LIKE '%satisfies_hash_partition%(''$oid''%'")
	} @{ $self->{servers} };
}

sub _named_stop
{
	my ($self) = @_;

	return if !$self->{abend};
	return $self->{abend} if $self->_loaded_foreign_oid && _is_named('satisfies_hash_partition');
	return $self->{abend}
	  if $self->{abend} =~ /\Acould not identify a comparison function.*applying (?:INSERT|UPDATE)/s
	  && _is_named('whose parts have no order');
	return $self->{abend}
	  if $self->{abend} =~ /\Acannot map (.*) to \1: that does not belong.*statement: ALTER (?:INDEX|SEQUENCE)/s
	  && _is_named(q{gives its table's name to another table});
	return $self->{abend}
	  if $self->{partial} && $self->{abend} =~ /is not a plain copy/ && _is_named('rows of its own');
	return $self->{abend}
	  if $self->{partial} && $self->{abend} =~ /\Anull value in column "[cC]/ && _is_named('was sent and is now');
	return if !$self->{careless};
	return (any { $self->{abend} =~ $_->[1] && _is_named($_->[0]) } @STOPS) && $self->{abend};
}

sub _show_statements
{
	my ($self) = @_;
	my @lines = split /\n/, slurp_file($self->{journal});

	splice @lines, 0, -40 if @lines > 40;
	return diag join "\n", "the last statements of seed $self->{seed}; all are in $self->{journal}",
	  map { substr $_, 0, 200 } @lines;
}

# Runs the seed as tests. Returns a hash of:
#   verdict  "equal", "named stop" or "failed"
#   reason   why it is not "equal", or the named stops from which it was resumed
#   tally    the workload's, with zeros, and the triggers that fired on the last target
#   struck   the names of the faults that struck
sub run
{
	my ($self) = @_;

	srand $self->{seed};
	$self->_set_up;
	my $workload = $self->{workload};
	my $equal    = eval { $self->_work; $workload->stop; $self->_compare && (!$self->{verifies} || $self->{cascade} || $self->{partial} || $self->_switch_over) };
	my $error    = $@;

	$workload->stop;
	my $stop  = $self->_named_stop;
	my %tally = ((map { $_ => 0 } $workload->names), %{ $workload->tally });

	$tally{$_}++ for slurp_file($self->{servers}[-1]->logfile) =~ /LOG: +00000: (fired on the target: \w+)/g;
	discard_server(keep_data => !$equal && !$stop) for @{ $self->{servers} };
	my @problems = ((map { alarms_in_log($_) } @{ $self->{servers} }), $stop ? () : $error || (), $workload->problems);

	splice @problems, 10 if @problems > 10;
	is(join("\n", @problems), q{}, "seed $self->{seed}: no crash, leak, internal error or unnamed stop");
	my $verdict = @problems ? 'failed' : $stop ? 'named stop' : $equal ? 'equal' : 'failed';

	$self->_show_statements if $verdict eq 'failed';
	return {
		verdict => $verdict,
		reason  => $problems[0] // $stop || (!$equal ? 'the ends differ' : join q{ }, map { "Resumed after $_." } sort keys %{ $self->{resumed} }),
		tally   => \%tally,
		struck  => $self->{struck}
	};
}

1;
