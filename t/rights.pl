# What an ordinary role, and one that may read every table, cannot do with or to ddlgate.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my @ROLES = qw(ordinary reader);

my $source = new_server('source');
my $target = new_server('target');

replicate($source, $target, conninfo => conninfo($source) . ' password=sesame');
sql($source, <<~'SQL');
	CREATE ROLE ordinary;
	CREATE ROLE reader IN ROLE pg_read_all_data;
	CREATE ROLE writer IN ROLE pg_write_all_data;
	CREATE ROLE watcher IN ROLE pg_monitor;
	GRANT CREATE ON SCHEMA public TO ordinary, reader;
	SQL
sync($target);

sub as_role
{
	my ($role, $script) = @_;

	return "SET SESSION AUTHORIZATION $role;\n$script";
}

sub refused
{
	my ($node, $role, $script) = @_;

	like(sql_error($node, as_role($role, $script)), qr/permission denied|must be (owner|superuser)/,
		"$role: $script");
	return;
}

# A query for the contents of the messages that slot "peek" holds. pgoutput puts 22 bytes first.
my $MESSAGES = <<~'SQL';
	SELECT substr(data, 23) AS content
	FROM pg_logical_slot_peek_binary_changes('peek', NULL, NULL, 'proto_version', '1',
		'publication_names', 'unused', 'messages', 'true')
	WHERE get_byte(data, 0) = ascii('M')
	SQL

subtest 'logical messages' => sub {
	my @real = split /\n/, sql($source, <<~"SQL");
		SELECT FROM pg_create_logical_replication_slot('peek', 'pgoutput', true);
		ALTER ROLE ordinary CREATEDB;
		$MESSAGES;
		SQL
	like("@real", qr/@{[ unpack 'H*', 'ordinary CREATEDB' ]}/, 'a real one is at hand');
	sql($source, 'ALTER ROLE ordinary NOCREATEDB');

	my @contents = map { quote_literal($_) } '\\x', '\\x53', '\\x' . 'ff' x 200,
	  'ALTER ROLE ordinary CREATEDB',
	  map { ($_, substr($_, 0, -2), "${_}00", s/(?<=\A.{20})../7f/r) } @real;
	my $emit = sprintf <<~'SQL', join ', ', @contents;
		SELECT pg_logical_emit_message(transactional, 'ddlgate', content)
		FROM unnest(ARRAY[%s]::bytea[]) content, unnest(ARRAY[true, false]) transactional;
		SQL

	for my $role (@ROLES)
	{
		sql($source, as_role($role, <<~"SQL"));
			$emit
			BEGIN;
			$emit
			CREATE TABLE of_$role (id int PRIMARY KEY);
			$emit
			ALTER TABLE of_$role ADD COLUMN chance float8 DEFAULT random();
			INSERT INTO of_$role VALUES (1);
			COMMIT;
			SQL
		same_ok($source, $target, "those that $role makes up or copies change nothing");
	}
	is(sql($target, q{SELECT count(*) FROM ddlgate.history WHERE statement LIKE '% CREATEDB'}),
		1, 'the real statement ran once');
};

subtest 'functions and tables' => sub {
	my @calls = split /\n/, sql($target, <<~'SQL');
		SELECT format('%s %s(%s)', CASE prokind WHEN 'p' THEN 'CALL' ELSE 'SELECT' END, oid::regproc,
			(SELECT string_agg(CASE type::regtype::text WHEN 'pg_lsn' THEN '''0/0'''
				WHEN 'anyelement' THEN '0' WHEN 'text[]' THEN 'NULL' WHEN 'oid[]' THEN 'NULL'
				WHEN 'aclitem[]' THEN 'NULL' ELSE '''0''' END, ', ')
			 FROM unnest(proargtypes) type))
		FROM pg_proc
		WHERE pronamespace = 'ddlgate'::regnamespace
			AND proname <> 'convert_date' -- which @DATE calls as any role, and which reads nothing
		SQL
	my $script = join q{}, "\\set ON_ERROR_STOP off\n", map { "$_;\n" } @calls;

	cmp_ok(scalar @calls, '>', 20, 'every function is tried');
	for my $role (@ROLES)
	{
		my @denied = sql_error($target, as_role($role, $script)) =~ /ERROR: +permission denied/g;

		is(scalar @denied, scalar @calls, "$role can call none");
	}
	is(sql($target, <<~'SQL'), q{}, 'nor change a table, and an ordinary role can read none');
		SELECT relname FROM pg_class
		WHERE relnamespace = 'ddlgate'::regnamespace AND relkind IN ('r', 'v')
			AND (has_table_privilege('ordinary', oid, 'SELECT') AND relname <> 'forced_identities'
				OR has_table_privilege('reader', oid, 'INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER'))
		SQL
};

subtest 'pg_write_all_data' => sub {
	refused($source, 'writer', 'DELETE FROM ddlgate.rule');
	refused($target, 'writer', $_)
	  for q{UPDATE ddlgate.replicat SET run_as = NULL}, 'DELETE FROM ddlgate.history',
	  q{INSERT INTO ddlgate.replicat_skip VALUES ('rep', '0/1', 0)};
};

subtest 'default privileges' => sub {
	sql($target, <<~'SQL', 'postgres');
		ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO ordinary, PUBLIC;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO ordinary;
		ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO ordinary;
		CREATE EXTENSION ddlgate;
		SQL
	like(sql_error($target, as_role('ordinary', $_), 'postgres'), qr/permission denied/, $_)
	  for 'TABLE ddlgate.history', q{SELECT ddlgate.add_credential('a', 'b')},
	  'CREATE FUNCTION ddlgate.add_extract(text, text, int = 0) RETURNS int RETURN 1';
};

subtest 'pg_monitor' => sub {
	is(sql_error($target, as_role('watcher', "TABLE ddlgate.$_")), q{}, "reads $_")
	  for qw(status stats load_progress);
	refused($target, 'watcher', $_)
	  for 'TABLE ddlgate.history', q{SELECT ddlgate.stop_replicat('rep')};
};

subtest 'keys and passwords' => sub {
	sql($target, <<~'SQL');
		SELECT ddlgate.add_credential('starter', 'sesame');
		SELECT ddlgate.add_param('rep', 'DDLOPTIONS DEFAULTUSERPASSWORD sesame');
		SQL
	my ($key) = slurp_file($target->data_dir . '/ddlgate.key') =~ /(\w+)$/;
	my $tables = sql($target, as_role('reader', <<~'SQL'));
		SELECT 'TABLE ' || oid::regclass FROM pg_class
		WHERE relnamespace = 'ddlgate'::regnamespace AND relkind = 'r' \gexec
		SQL

	like($tables, qr/starter/, 'reader reads every table');
	unlike($tables, qr/sesame|@{[ unpack 'H*', 'sesame' ]}|$key/i, 'and finds neither');
	refused($target, $_, q{SELECT pg_read_file('ddlgate.key')}) for @ROLES;
	refused($target, $_, q{SET ddlgate.enckeys_file = 'mine'})  for @ROLES;
};

subtest 'capture stays on' => sub {
	my $trigger = sql($source, 'SELECT quote_ident(evtname) FROM pg_event_trigger LIMIT 1');

	refused($source, 'ordinary', $_)
	  for 'SET ddlgate.capture = off', 'ALTER ROLE ordinary SET ddlgate.capture = off',
	  'SET session_replication_role = replica', "ALTER EVENT TRIGGER $trigger DISABLE",
	  q{CREATE FUNCTION f() RETURNS int LANGUAGE sql SET ddlgate.capture = off RETURN 1},
	  q{SELECT pg_replication_origin_session_setup('any')}, 'DROP EXTENSION ddlgate';

	sql($source, as_role('ordinary', <<~'SQL'));
		SET application_name = 'ddlgate';
		CREATE TEMPORARY TABLE rule ();
		CREATE TEMPORARY TABLE process ();
		CREATE TABLE still_captured ();
		SQL
	same_ok($source, $target, "borrowing ddlgate's names does not hide a statement");
};

done_testing();
