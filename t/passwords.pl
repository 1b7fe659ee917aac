# Role passwords: each option gives the login that it should, and a fault with a key or an alias
# stops loudly and loses nothing. Every clear text here holds "sesame", to be searched for at the end.
use strict;
use warnings;

use DdlGate;
use File::Find              qw(find);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $KEY       = '0x' . '0123456789abcdef' x 4;
my $OTHER_KEY = '0x' . 'FE' x 32;

my $conf   = "log_statement = none\nddlgate.enckeys_file = 'enckeys'";
my $source = new_server('source', conf => $conf);
my $target = new_server('target', conf => $conf);
my $third  = new_server('third',  conf => $conf);

# Only template1 asks for a password. The md5 method takes both kinds of verifier.
unlink $target->data_dir . '/pg_hba.conf';
$target->append_conf('pg_hba.conf', "local template1 all md5\nlocal all all trust");
$target->restart;
replicate($source, $target);

sub logs_in
{
	my ($role, $password) = @_;
	local $ENV{PGPASSWORD} = $password;

	return 0 == $target->psql('template1', 'SELECT 1', extra_params => [ '-w', '-U', $role ]);
}

sub password_is
{
	my ($role, $good, $bad, $name) = @_;

	sync($target);
	ok(logs_in($role, $good), $name);
	ok(!logs_in($role, $bad), "$name, and the other is refused");
	return;
}

sub set_options
{
	my ($node, $options) = @_;
	my ($process, $params) =
	  $node == $source ? ('ext', "DDL\nTABLE *.*;") : ('rep', 'MAP *.*, TARGET *.*;');

	$params .= "\nDDLOPTIONS $options" if $options;
	sql($node, "SELECT ddlgate.set_params('$process', " . quote_literal($params) . ')');
	return;
}

sub write_keys
{
	my ($node, $contents, $mode) = @_;
	my $path = $node->data_dir . '/enckeys';

	unlink $path;
	append_to_file($path, $contents);
	chmod $mode // oct 600, $path;
	return;
}

sub abends_like
{
	my ($pattern, $name) = @_;

	like(wait_for_abend($target), $pattern, $name);
	return;
}

sub restart_replicat
{
	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	return;
}

subtest 'the verifier travels, however the password is quoted' => sub {
	sql($source, <<~'SQL');
		CREATE ROLE plain LOGIN PASSWORD 'sesame''s' CONNECTION LIMIT 5;
		CREATE USER escaped ENCRYPTED PASSWORD E'sesame\'\\';
		CREATE GROUP dollars PASSWORD $p$sesame'$$ $p$ VALID UNTIL '2100-01-01';
		CREATE ROLE unicode PASSWORD U&'sesame!0041' /* between */ UESCAPE '!' LOGIN;
		CREATE ROLE continued PASSWORD 'first-' -- between
			'sesame' LOGIN;
		CREATE ROLE tight PASSWORD'sesame'LOGIN;
		/* it is sesame1 */ CREATE ROLE noted /* again: sesame1 */ PASSWORD 'sesame1';
		CREATE ROLE edge /* sesame*/ PASSWORD 'sesame*/' LOGIN;
		CREATE ROLE without PASSWORD NULL;
		CREATE ROLE cleared PASSWORD 'sesame';
		ALTER ROLE cleared PASSWORD '';
		DO $$ BEGIN EXECUTE format('CREATE ROLE inside PASSWORD %L', 'sesame'); END $$;
		CREATE ROLE one PASSWORD 'sesame1' \; CREATE TABLE between_them () \;
		CREATE ROLE two PASSWORD 'sesame2';
		SET standard_conforming_strings = off;
		SET escape_string_warning = off;
		CREATE ROLE old_style PASSWORD 'a\'sesame';
		SET password_encryption = md5;
		CREATE ROLE "md5 role" LOGIN PASSWORD 'sesame5';
		SQL
	same_ok($source, $target, 'both sides hold the same verifiers');
	password_is('plain',    q{sesame's}, '********', 'SCRAM');
	password_is('md5 role', 'sesame5',   '********', 'MD5');

	sql($source, q{SET ROLE plain; ALTER ROLE CURRENT_USER PASSWORD 'sesame-own'});
	password_is('plain', 'sesame-own', q{sesame's}, 'a role changes its own');
};

subtest 'a failing statement' => sub {
	like(sql_error($source, q{CREATE ROLE plain PASSWORD 'sesame'}),
		qr/already exists/, 'on the source');
	sql($target, 'CREATE ROLE taken');
	sql($source, q{CREATE ROLE taken LOGIN PASSWORD 'sesame-late'});
	abends_like(qr/"taken" already exists/, 'on the target');
	sql($target, 'DROP ROLE taken');
	restart_replicat();
	password_is('taken', 'sesame-late', '********', 'it goes through once mended');
};

subtest 'NOREPLICATEPASSWORD' => sub {
	set_options($source, 'NOREPLICATEPASSWORD');
	sql($source, <<~'SQL');
		CREATE ROLE withheld LOGIN PASSWORD 'sesame';
		ALTER ROLE taken PASSWORD 'sesame' CONNECTION LIMIT 7;
		SET ROLE plain;
		ALTER ROLE plain PASSWORD 'sesame';
		SQL
	password_is('plain', 'sesame-own',  'sesame', 'the password stays as it was');
	password_is('taken', 'sesame-late', 'sesame', 'beside another option too');
	is(sql($target, q{SELECT rolconnlimit FROM pg_roles WHERE rolname = 'taken'}),
		7, 'which takes effect');
	is(sql($target, q{SELECT rolpassword IS NULL FROM pg_authid WHERE rolname = 'withheld'}),
		't', 'a new role has none');
	like(slurp_file($target->logfile), qr/WARNING: .* "withheld" is left as it was/, 'warned');
};

subtest 'DEFAULTUSERPASSWORD' => sub {
	set_options($target, 'DEFAULTUSERPASSWORD Sesame_Default');
	sql($target, q{SELECT ddlgate.set_params('rep', ddlgate.get_params('rep'))});
	sql($source, q{CREATE ROLE defaulted LOGIN PASSWORD 'sesame'});
	password_is('defaulted', 'Sesame_Default', 'sesame', 'in clear');

	write_keys($target, "\xEF\xBB\xBF# keys\r\nother 0x00\r\n\r\nShop\t$KEY\r\n");
	for my $cipher ([ 'AES128', 'shop' ], [ 'AES192', 'DEFAULT' ])
	{
		my ($algorithm, $key) = @{$cipher};
		my $hex =
		  sql($target, "SELECT ddlgate.encrypt_password('sesame $key', '$algorithm', '$key')");

		set_options($target, "DEFAULTUSERPASSWORD $hex $algorithm ENCRYPTKEY $key");
		sql($source, q{ALTER ROLE defaulted PASSWORD 'sesame'});
		password_is('defaulted', "sesame $key", 'sesame', "under key $key");
	}

	my $foreign = sql($source, q{SELECT ddlgate.encrypt_password('sesame')});
	set_options($target, "DEFAULTUSERPASSWORD $foreign AES256 ENCRYPTKEY DEFAULT");
	sql($source, q{ALTER ROLE defaulted PASSWORD 'sesame'});
	abends_like(qr/decrypt DEFAULTUSERPASSWORD with AES256 key "DEFAULT"/, "another server's key");
};

subtest 'DEFAULTUSERPASSWORDALIAS' => sub {
	sql($target, q{SELECT ddlgate.add_credential('Starter', 'sesame-elsewhere')});
	set_options($target, 'DEFAULTUSERPASSWORDALIAS starter DOMAIN hr');
	restart_replicat();
	abends_like(qr/alias "starter" in domain "hr" does not exist/, 'an unknown alias');
	sql($target, q{SELECT ddlgate.add_credential('starter', 'sesame-hr', 'HR')});
	restart_replicat();
	password_is('defaulted', 'sesame-hr', 'sesame-elsewhere', 'in a domain');

	set_options($target, 'DEFAULTUSERPASSWORDALIAS starter');
	sql($source, q{ALTER ROLE defaulted PASSWORD 'sesame'});
	password_is('defaulted', 'sesame-elsewhere', 'sesame-hr', 'in the default domain');
};

subtest 'USEPASSWORDVERIFIERLEVEL' => sub {
	my $script = <<~'SQL';
		ALTER ROLE plain PASSWORD 'sesame-scram';
		SET password_encryption = md5;
		ALTER ROLE taken PASSWORD 'sesame-md5';
		SQL

	set_options($source, 'REPLICATEPASSWORD');
	set_options($target, 'USEPASSWORDVERIFIERLEVEL 10, DEFAULTUSERPASSWORD sesame10');
	sql($source, $script);
	password_is('taken', 'sesame-md5', 'sesame10',     '10 admits MD5');
	password_is('plain', 'sesame10',   'sesame-scram', '10 replaces SCRAM');

	set_options($target, 'USEPASSWORDVERIFIERLEVEL 11, DEFAULTUSERPASSWORD sesame11');
	sql($source, $script);
	password_is('taken', 'sesame11',     'sesame-md5', '11 replaces MD5');
	password_is('plain', 'sesame-scram', 'sesame11',   '11 admits SCRAM');
};

subtest 'an MD5 verifier under another role name' => sub {
	set_options($target, "DEFAULTUSERPASSWORD sesame_renamed\nDDLSUBST 'east_' WITH 'west_'");
	sql($source, q{SET password_encryption = md5; CREATE ROLE east_app LOGIN PASSWORD 'sesame'});
	password_is('west_app', 'sesame_renamed', 'sesame', 'counts as withheld');
	set_options($target, undef);
};

subtest 'PASSWORD ... ENCRYPTKEY' => sub {
	my $message_has_verifier = sub {
		my ($password) = @_;

		return sql($source, <<~"SQL") =~ /t\z/;
			SELECT FROM pg_create_logical_replication_slot('peek', 'pgoutput', true);
			ALTER ROLE plain PASSWORD '$password';
			SELECT bool_or(position(rolpassword::bytea IN data) > 0) FROM pg_authid,
				pg_logical_slot_peek_binary_changes('peek', NULL, NULL, 'proto_version', '1',
					'publication_names', 'unused', 'messages', 'true')
			WHERE rolname = 'plain' \\gset
			SELECT FROM pg_drop_replication_slot('peek');
			SELECT :'bool_or';
			SQL
	};

	ok($message_has_verifier->('sesame'), 'without it, a reader of the WAL sees the verifier');
	write_keys($source, "shop $KEY\n");
	for my $option ('AES128 ENCRYPTKEY DEFAULT', 'AES192 ENCRYPTKEY shop', 'AES256 ENCRYPTKEY shop')
	{
		set_options($source, "PASSWORD $option");
		ok(!$message_has_verifier->("sesame $option"), "$option hides it");
		password_is('plain', "sesame $option", 'sesame', $option);
	}
};

subtest 'a key that cannot be used' => sub {
	my @faults = (
		[ "other $KEY",                  600, qr/"shop": it is not in key file "enckeys"/ ],
		[ "shop $KEY",                   644, qr/key file "enckeys" has group or world access/ ],
		[ 'shop 0x00112233',             600, qr/"shop": it has 32 bits/ ],
		[ 'shop sesame',                 600, qr/"shop": its value .* is not 0x/ ],
		[ "shop $KEY\nSHOP $OTHER_KEY\n", 600, qr/"shop": .* gives it two values/ ]);

	for my $fault (@faults)
	{
		my ($contents, $mode, $pattern) = @{$fault};

		write_keys($source, $contents, oct $mode);
		like(sql_error($source, q{ALTER ROLE plain PASSWORD 'sesame'}), $pattern, 'on the source');
	}
	write_keys($source, "shop $KEY");

	unlink $target->data_dir . '/enckeys';
	sql($source, q{ALTER ROLE plain PASSWORD 'sesame-mended'});
	abends_like(qr/"shop": could not open key file "enckeys"/, 'no file on the target');
	write_keys($target, "shop $OTHER_KEY");
	restart_replicat();
	abends_like(qr/password of role "plain" with AES256 key "shop"/, 'a wrong key there');
	write_keys($target, "shop $KEY");
	restart_replicat();
	password_is('plain', 'sesame-mended', 'sesame', 'nothing was skipped');
};

subtest 'the initial load and a cascade' => sub {
	my $verifiers = q{SELECT rolname, rolpassword FROM pg_authid WHERE rolcanlogin ORDER BY 1};

	replicate(
		$target, $third,
		extract_name => 'onward',
		extract      => "DDL\nDDLOPTIONS GETREPLICATES, PASSWORD AES256 ENCRYPTKEY shop\nTABLE *.*;",
		conninfo     => conninfo($target) . ' password=sesame',
		initial_load => 'all');
	like(wait_for_abend($third), qr/key "shop"/, 'the load obeys the options');
	write_keys($third, "shop $KEY");
	sql($third, q{SELECT ddlgate.start_replicat('rep')});
	sync($third);
	is(sql($third, $verifiers), sql($target, $verifiers), 'it brings the verifiers');

	sql($source, q{ALTER ROLE plain PASSWORD 'sesame-far'});
	password_is('plain', 'sesame-far', 'sesame-mended', 'one hop');
	sync($third);
	is(sql($third, $verifiers), sql($target, $verifiers), 'two hops');
};

subtest 'calls that fail' => sub {
	for my $call (
		q{add_credential('', 'sesame')},
		q{encrypt_password('sesame', 'BLOWFISH')},
		q{set_params('rep', 'DDLOPTIONS DEFAULTUSERPASSWORD sesame NONSENSE')},
		q{add_param('rep', 'USERID u, PASSWORD sesame; NONSENSE')},
		q{add_extract('bad', 'USERID u, PASSWORD sesame; NONSENSE')},
		q{explain_ddl('rep', $$CREATE ROLE r PASSWORD 'sesame' NONSENSE$$)},
		q{add_replicat('rep', 'password=sesame', 'ext')},
		q{add_replicat('bad', 'password=a sesame', 'ext')},
		q{add_replicat('bad', 'postgresql://u:sesame%zz@/db', 'ext')},
		q{alter_replicat('missing', 'password=sesame')})
	{
		like(sql_error($target, "SELECT ddlgate.$call"), qr/ERROR/, $call);
		unlike(slurp_file($target->logfile), qr/sesame/i, 'is not logged');
	}
};

for my $node ($third, $target, $source)
{
	my @holders;

	$node->stop;
	find({ no_chdir => 1, wanted => sub { push @holders, $_ if -f && slurp_file($_) =~ /sesame/i } },
		$node->data_dir, $node->logfile);
	is("@holders", q{}, 'no clear text in the files of the ' . $node->name);
}

done_testing();
