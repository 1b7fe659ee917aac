# Passwords of user mappings and connection strings arrive, but nothing of ddlgate's shows them.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $source = new_server('source', conf => 'log_statement = none');
my $target = new_server('target', conf => 'log_statement = none');

replicate(
	$source, $target,
	extract  => "DDL\nDDLOPTIONS REPORT\nTABLE *.*;",
	replicat => "DDLOPTIONS REPORT\nMAP *.*, TARGET *.*;",
	conninfo => conninfo($source) . ' password=sesame');

sub shown
{
	my ($node) = @_;

	return slurp_file($node->logfile)
	  . sql($node, 'TABLE ddlgate.history; TABLE ddlgate.report; TABLE ddlgate.status');
}

sql($source, <<~'SQL');
	CREATE FOREIGN DATA WRAPPER wrapper;
	CREATE SERVER far FOREIGN DATA WRAPPER wrapper OPTIONS (uri 'postgres://u:sesame@far/db');
	CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (user 'u', password 'sesame');
	SET standard_conforming_strings = off;
	SET escape_string_warning = off;
	ALTER USER MAPPING FOR PUBLIC SERVER far OPTIONS (SET password 'a\' sesame');
	SQL
same_ok($source, $target, 'the options arrive');
is(sql($target, 'SELECT umoptions[2] FROM pg_user_mappings'), q{password=a' sesame}, 'unmasked');

sql($source, 'CREATE USER MAPPING FOR postgres SERVER far');
sync($target);
sql($target, 'DROP USER MAPPING FOR postgres SERVER far');
sql($source, q{ALTER USER MAPPING FOR postgres SERVER far OPTIONS (password 'sesame')});
like(wait_for_abend($target), qr/user mapping for "postgres" does not exist/, 'one that fails');

for my $node ($source, $target)
{
	like(shown($node), qr/user 'u', password '\*{8}'/, $node->name . ' shows the statement');
	unlike(shown($node), qr/sesame/, 'and no password');
}

# Each "sesame" must go; what is between [ and ] may go with it, and the rest must stay.
my @masked = (
	q{(password '[sesame''s]', "sslpassword" '[sesame]', other 'kept')},
	q{(PASSWORD /* a /* b */ */ E'[\' sesame]', other 'kept')},
	q{(password $a$[$$ sesame ']$a$, other 'kept')},
	q{(password U&'[sesame\0041]', other 'kept')},
	qq{(password '[first' -- it's\n'sesame]', other 'kept')},
	q{(password'[ sesame]', other 'kept')},
	q{(odbc_pwd '[sesame]', client_secret '[sesame]', password_required 'false')},
	q{(conninfo 'host=h password=[sesame]', other 'kept')},
	q{(conninfo 'password = ''[a\'' sesame]'' host=h', other 'kept')},
	q{(conninfo 'password=[a\ sesame] host=h')},
	q{(uri 'postgresql://u:[a@b/sesame]@h/db', other 'kept')},
	q{(uri 'postgresql://h/db?password=[sesame]', other 'kept')},
	q{(body $$EXECUTE 'ALTER ROLE r PASSWORD ''[a''''sesame]'' LOGIN'$$)},
	q{(prompt 'reset password', password '', uri 'https://h:80/path')});

for my $options (@masked)
{
	my $statement = "ALTER SERVER far OPTIONS $options";
	my $written   = quote_literal($statement =~ tr/[]//dr);

	is( sql($source, "SELECT final_statement FROM ddlgate.explain_ddl('ext', $written)"),
		$statement =~ s/\[.*?\]/********/gsr,
		$options   =~ tr/\n/ /r);
}

my $check = q{CREATE TABLE account (password text, old text, CHECK (NOT password = old))};
sql($source, $check);
is(sql($source, 'SELECT statement FROM ddlgate.history ORDER BY id DESC LIMIT 1'),
	$check, 'a column named password is no secret');

done_testing();
