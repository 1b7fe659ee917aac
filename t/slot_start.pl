# A type and a table are altered while the replicat's slot is being made, in the stretch whose commits the
# server's decoder passes over.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = (new_server('source'), new_server('target'));

sub hold
{
	my ($name) = @_;

	return sql($source, "BEGIN; SELECT pg_current_xact_id(); PREPARE TRANSACTION '$name'");
}

sub slot_waits_for
{
	my ($xid) = @_;

	return wait_until($source, "SELECT count(*) > 0 FROM pg_locks WHERE transactionid = '$xid' AND NOT granted");
}

sql($source, q{CREATE TYPE side AS ENUM ('left', 'right'); CREATE TABLE t (id int PRIMARY KEY, s side)});
my $first = hold('first');
replicate($source, $target, initial_load => 'all');
slot_waits_for($first);

my $second = hold('second');
sql($source, join q{}, map { "ALTER TYPE side RENAME VALUE $_;" } q{'left' TO 'x'}, q{'right' TO 'left'}, q{'x' TO 'right'});
sql($source, q{ALTER TABLE t ADD n int; COMMIT PREPARED 'first'});
slot_waits_for($second);
sql($source, q{INSERT INTO t VALUES (1, 'left'); COMMIT PREPARED 'second'});

sync($target);
sql($source, q{INSERT INTO t VALUES (2, 'left', 7)});
sync($target);
is(sql($target, 'TABLE t ORDER BY id'), "1|left|\n2|left|7", 'a later row has the new label and column');

done_testing;
