# Whose rights a load has, and what its login needs.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $source = new_server('source');
my $target = new_server('target');

# This role's code fails if it is run as another, except in the test's own connections.
sql($source, <<'SQL');
CREATE ROLE author;
CREATE SCHEMA work AUTHORIZATION author;
SET ROLE author;
CREATE FUNCTION work.as_author(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    ASSERT current_user = 'author' OR session_user || current_setting('session_replication_role')
           = 'postgresorigin', 'run as ' || current_user;
    RETURN n;
END $$;
CREATE DOMAIN work.own AS int CHECK (work.as_author(VALUE) > 0);
CREATE TABLE work.t (
    n work.own CHECK (work.as_author(n) > 0),
    list work.own[] DEFAULT '{1}',
    made int GENERATED ALWAYS AS (work.as_author(1)) STORED);
CREATE INDEX ON work.t (work.as_author(n)) WHERE work.as_author(1) = 1;
INSERT INTO work.t VALUES (1);
CREATE TABLE work.whole (n work.own) PARTITION BY LIST (n);
CREATE TABLE work.part PARTITION OF work.whole (CHECK (n >= work.as_author(1))) FOR VALUES IN (1);
CREATE VIEW work.v AS SELECT '{1}'::work.own[] AS list;
CREATE FUNCTION work.f(list work.own[] DEFAULT '{1}') RETURNS int RETURN 1;
CREATE MATERIALIZED VIEW work.m AS SELECT work.as_author(n) FROM work.t;
RESET ROLE;
CREATE TABLE public.given (id int PRIMARY KEY);
ALTER TABLE public.given OWNER TO author;
SQL

replicate($source, $target, initial_load => 'all',
	replicat => "DDL INCLUDE MAPPED\nDDLERROR DEFAULT IGNORE\nMAP *.*, TARGET *.*;");
like(wait_for_abend($target), qr/"author" cannot be left to a superuser/, 'a missing owner cannot be ignored');

sql($target, <<'SQL');
CREATE ROLE author SUPERUSER;
SELECT ddlgate.set_params('rep', 'MAP *.*, TARGET *.*;'), ddlgate.start_replicat('rep');
SQL
like(
	wait_for_abend($target),
	qr/"author" is a superuser on the target/,
	'an owner whose namesake is a superuser abends');
sql($target, q{ALTER ROLE author NOSUPERUSER; SELECT ddlgate.start_replicat('rep')});
same_ok($source, $target, q{a role's code runs as that role, also if it could not create its table});

sql($source, 'CREATE TABLE public.plain AS SELECT 1 AS n');
sql($source, 'CREATE ROLE capped');
sync($target);
sql($target, 'CREATE DATABASE capped');
sql($target, 'CREATE EXTENSION ddlgate', 'capped');
replicate(
	$source, $target,
	initial_load => 'all',
	extract_name => 'plain',
	extract      => 'TABLE public.plain;',
	replicat     => 'MAP public.*, TARGET copied.*;',
	run_as       => 'capped',
	target_db    => 'capped');
like(wait_for_abend($target, 'rep', 'capped'), qr/permission denied/, 'run_as is a ceiling');
sql($target, q{GRANT CREATE ON DATABASE capped TO capped; SELECT ddlgate.start_replicat('rep')},
	'capped');
sync($target, 'rep', 'capped');
is(sql($target, q{SELECT n, tableowner FROM copied.plain, pg_tables WHERE tablename = 'plain'}, 'capped'),
	'1|capped', 'and owns what is loaded');

for my $call (q{tables('ext')}, q{open_table('ext', 1)}, q{verify('ext')}, q{rows(NULL::given)},
	q{judge('ext', '')}, q{listed('ext', 'first')})
{
	like(
		sql_error($source, "SET ROLE pg_read_all_data; SELECT ddlgate.source_$call"),
		qr/permission denied/,
		"source_$call needs REPLICATION");
}

sub refusal
{
	my ($load) = @_;
	my $conninfo = quote_literal($source->connstr('app') . ' user=weak');

	return sql_error($target,
		"SELECT ddlgate.add_replicat('weak', $conninfo, 'ext', initial_load => '$load')");
}

sql($source, 'CREATE ROLE weak LOGIN REPLICATION');
like(refusal($_), qr/GRANT pg_read_all_data TO weak/, "a login that cannot read is refused: $_")
  for qw(schema data);
sql($source, 'GRANT pg_read_all_data TO weak; ALTER TABLE given ENABLE ROW LEVEL SECURITY');
like(refusal('all'), qr/public\.given.*BYPASSRLS/s, 'and one that row security holds back');

sql($target, q{ALTER SYSTEM SET ddlgate.pg_dump = '/no/such/pg_dump'; SELECT pg_reload_conf()});
wait_until($target, 'SHOW ddlgate.pg_dump', '/no/such/pg_dump');
like(refusal('all'), qr{/no/such/pg_dump" is missing.*ddlgate\.pg_dump}s, 'a missing pg_dump is named');

# A stand-in that keeps its command line, claims to be old until renewed, and may run a script.
my $folder = PostgreSQL::Test::Utils::tempdir_short();
my $real   = $target->config_data('--bindir') . '/pg_dump';
PostgreSQL::Test::Utils::append_to_file("$folder/pg_dump", <<"SH");
#!/bin/sh
echo "\$@" >> '$folder/arguments'
[ -e '$folder/renewed' ] || exec echo 'pg_dump (PostgreSQL) 14.9'
[ "\$1" = --version ] || [ ! -e '$folder/script' ] || . '$folder/script'
exec '$real' "\$@"
SH
chmod oct 700, "$folder/pg_dump" or BAIL_OUT('chmod failed');
sql($target, "ALTER SYSTEM SET ddlgate.pg_dump = '$folder/pg_dump'; SELECT pg_reload_conf()");
wait_until($target, 'SHOW ddlgate.pg_dump', "$folder/pg_dump");
like(refusal('all'), qr/version 14, which is too old/, 'and one that is too old');

PostgreSQL::Test::Utils::append_to_file("$folder/renewed", q{});
sql($source, q{ALTER ROLE weak BYPASSRLS PASSWORD 'it''s a secret'});
unlink $source->data_dir . '/pg_hba.conf';
$source->append_conf('pg_hba.conf', "local all weak scram-sha-256\nlocal all all trust");
$source->restart;
sql($target, 'CREATE DATABASE locked');
sql($target, 'CREATE EXTENSION ddlgate', 'locked');
replicate(
	$source, $target,
	initial_load => 'all',
	extract_name => 'locked',
	conninfo     => $source->connstr('app') . q{ user=weak password='it\'s a secret'},
	target_db    => 'locked');
same_ok($source, $target, 'a login with a password loads', target_db => 'locked');
my $arguments = PostgreSQL::Test::Utils::slurp_file("$folder/arguments");
ok($arguments =~ /user='weak'/ && $arguments !~ /secret/, q{which is not on pg_dump's command line});

sql($target, 'DROP TABLE given', 'locked');
PostgreSQL::Test::Utils::append_to_file("$folder/script",
	"[ -e '$folder/hung' ] || { echo \$\$ > '$folder/hung'; exec sleep 170; }\necho broken >&2; exit 1\n");
sql($target, q{SELECT ddlgate.reload_table('rep', 'given')}, 'locked');
wait_until($target, "SELECT pg_read_file('$folder/hung')::int > 0");
sql($target, q{SELECT ddlgate.stop_replicat('rep')}, 'locked');
ok(!kill(0, sql($target, "SELECT pg_read_file('$folder/hung')")), 'pg_dump ends with its replicat');
sql($target, q{SELECT ddlgate.start_replicat('rep')}, 'locked');
like(wait_for_abend($target, 'rep', 'locked'), qr/pg_dump.*broken/, 'one that keeps failing abends it');

done_testing();
