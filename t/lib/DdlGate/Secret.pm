# Looks for values that must not have left the source.
package DdlGate::Secret;

use strict;
use warnings;

use DdlGate;
use Exporter qw(import);

our @EXPORT_OK = qw(tap_stream leaks);

# Keeps all that extract "ext" sends from now on, in a slot of its own.
sub tap_stream
{
	my ($source) = @_;

	sql($source, q{SELECT pg_create_logical_replication_slot('tap', 'ddlgate')});
	return;
}

# Where a word stands: in the tapped stream, or in the target's files or log.
sub leaks
{
	my ($source, $target, $word) = @_;
	my $sent = sql($source, <<~"SQL");
		SELECT count(*) FILTER (WHERE position('$word' IN data) > 0) || '/' || count(*)
		FROM pg_logical_slot_peek_binary_changes('tap', NULL, NULL,
			'version', '2', 'extract', 'ext', 'destination', 'nowhere')
		SQL
	my @found = $sent =~ m{^0/[1-9]} ? () : ("$sent messages");

	sql($target, 'CHECKPOINT');
	open my $files, '-|', 'grep', '-rlF', $word, $target->data_dir, $target->logfile or die "grep: $!\n";
	chomp(my @files = <$files>);
	close $files;
	return join ', ', @found, @files;
}

1;
