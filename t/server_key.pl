# The server's key file: how it is made, that a standby shares it, and what its loss does.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Cluster ();
use PostgreSQL::Test::Utils   qw(append_to_file slurp_file);
use Test::More;

my $ENCRYPT  = q{SELECT ddlgate.encrypt_password('x')};
my $KEY_HINT = q{SELECT hint FROM ddlgate.check_setup() WHERE item = 'server key'};

my $source = new_server('source');
my $target = new_server('target');

sub key_path
{
	my ($node) = @_;

	return $node->data_dir . '/ddlgate.key';
}

sub write_key
{
	my ($node, $contents, $mode) = @_;

	unlink key_path($node);
	append_to_file(key_path($node), $contents);
	chmod oct $mode, key_path($node);
	return;
}

my $key = slurp_file(key_path($source));
is((stat key_path($source))[2] & oct 777, oct 600, 'only the server can read its key');
isnt(slurp_file(key_path($target)), $key, 'each server has its own');

$source->backup('base', backup_options => ['--no-sync']);
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($source, 'base', has_streaming => 1);
is(slurp_file(key_path($standby)), $key, 'a base backup carries it');

unlink key_path($standby);
$standby->start;
like(sql_error($standby, $ENCRYPT), qr/could not open key file "ddlgate[.]key"/, 'it is missed');
ok(!-e key_path($standby), 'a standby makes no other');
like(sql($standby, $KEY_HINT), qr/Copy ddlgate[.]key .* before this standby is promoted/, '... and says so beforehand');
write_key($standby, substr($key, 0, 30), 600);
like(sql_error($standby, $ENCRYPT), qr/"ddlgate[.]key" is damaged/, 'a truncated file');
write_key($standby, $key, 644);
is(sql_error($standby, $ENCRYPT), q{}, 'a good one works without a restart');
is((stat key_path($standby))[2] & oct 777, oct 600, 'and is closed to others');

replicate($source, $target);
wait_until($standby, 'SELECT count(*) FROM ddlgate.process', 1);
is(sql($standby, $KEY_HINT), q{}, q{its primary's key is no problem});
write_key($standby, slurp_file(key_path($target)), 600);
$standby->restart;
like(sql($standby, $KEY_HINT), qr/another key than its primary/, 'another one is');
$standby->stop;

unlink key_path($source);
sql($source, 'CREATE TABLE while_missing (id int PRIMARY KEY)');
same_ok($source, $target, 'a running server does without the file');

sql($target, q{SELECT ddlgate.stop_replicat('rep')});
sql($source, 'CREATE TABLE signed_with_old_key (id int PRIMARY KEY)');
$source->restart;
sql($target, q{SELECT ddlgate.start_replicat('rep')});
like(wait_for_abend($target), qr/key/, 'a new key on the source abends the replicat');

write_key($source, $key, 600);
$source->restart;
sql($target, q{SELECT ddlgate.start_replicat('rep')});
same_ok($source, $target, 'with the old one back, nothing is lost');

unlink key_path($source);
$source->restart;
wait_for_abend($target);
sql($source, 'CREATE TABLE signed_with_interim_key (id int PRIMARY KEY)');
write_key($source, $key, 600);
$source->restart;
sql($target, q{SELECT ddlgate.start_replicat('rep')});
like(wait_for_abend($target), qr/captured DDL under another key/, 'but DDL from in between is missed aloud');
sql($target, 'CREATE TABLE signed_with_interim_key (id int PRIMARY KEY)');
sql($source, 'DELETE FROM ddlgate.signing_key');
sql($target, q{SELECT ddlgate.start_replicat('rep')});
same_ok($source, $target, 'until it has been run by hand');

done_testing();
