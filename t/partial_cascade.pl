# A partial copy of a database that is itself a target: the migrations come by a replicat.
use strict;
use warnings;

use DdlGate;
use DdlGate::Secret qw(tap_stream leaks);
use DdlGate::Verify qw(finds_ok);
use Test::More;

my ($source, $middle, $target) = map { new_server($_) } qw(source middle target);

replicate($source, $middle);
replicate($middle, $target, extract => <<'EXTRACT');
DDL INCLUDE MAPPED
DDLOPTIONS GETREPLICATES
GETREPLICATES
TABLE public.t, WHERE (tenant = 7), COLMAP (USEDEFAULTS, email = @KEYEDHASH (email));
TABLE public.*;
EXTRACT
tap_stream($middle);

sub arrives_ok
{
	my ($script, $ids, $name) = @_;

	sql($source, $script);
	sync($_) for $middle, $target;
	is(sql($target, q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM v}), $ids, $name);
	return finds_ok($target, q{}, "$name: verified");
}

arrives_ok(<<'SQL', '1 3', 'renames');
CREATE TABLE t (id int PRIMARY KEY, tenant int, email text);
CREATE VIEW v AS SELECT id FROM t;
INSERT INTO t VALUES (1, 7, 'HUSH'), (2, 8, 'HUSH');
ALTER TABLE t RENAME email TO mail;
ALTER TABLE t RENAME TO u;
INSERT INTO u VALUES (3, 7, 'HUSH'), (4, 8, 'HUSH');
SQL
arrives_ok('ALTER TABLE u ALTER tenant TYPE bigint USING 15 - tenant', '2 4', 'a conversion that the middle computes');
arrives_ok('ALTER TABLE u ALTER tenant TYPE int USING 7 + (id / 4) + 0 * random()', '1 2 3', 'and one that it is sent');
is(leaks($middle, $target, 'HUSH'), q{}, 'no secret has left the middle');

done_testing();
