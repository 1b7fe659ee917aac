# pg_restore builds a database on a replicated source, over several connections at once.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(command_ok slurp_file system_or_bail);
use Test::More;

my $source  = new_server('source');
my $target  = new_server('target');
my $archive = $source->basedir . '/shop.dump';

sql($_,      'CREATE ROLE clerk') for $source, $target;
sql($source, 'CREATE DATABASE original');
sql($source, slurp_file('t/clients/shop.sql'), 'original');
system_or_bail('pg_dump', '--format=custom', "--file=$archive", $source->connstr('original'));
replicate($source, $target);

my @restore = ('pg_restore', '--exit-on-error', '--dbname=' . $source->connstr('app'), $archive);

command_ok([ @restore, '--jobs=4' ], 'pg_restore --jobs succeeds');
same_ok($source, $target, 'a parallel restore');
is(sql($target, 'SELECT count(*) FROM shop.orders'), 3000, 'with its rows');

sql($source, 'DROP SCHEMA shop CASCADE');
command_ok([ @restore, '--single-transaction' ], 'pg_restore --single-transaction succeeds');
same_ok($source, $target, 'a restore in one transaction');

# One job may be loading a partition while another alters its parent. If that waited for the
# partition, the two would deadlock.
sql($source, <<'SQL');
CREATE TABLE parent (id int NOT NULL) PARTITION BY LIST (id);
CREATE TABLE child PARTITION OF parent DEFAULT;
BEGIN; TRUNCATE child; PREPARE TRANSACTION 'loading';
SQL
is(sql_error($source, q{SET lock_timeout = '1s'; ALTER TABLE ONLY parent ADD UNIQUE (id)}),
	'', 'altering only a parent does not wait for its partitions');

done_testing;
