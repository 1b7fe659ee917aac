# DDL that PostgreSQL 15 does not have.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my ($version) = (run_command([qw(pg_config --version)]))[0] =~ /(\d+)/;
plan skip_all => 'needs PostgreSQL 16 or later' if $version < 16;

# The first version that has it, a name, and the script.
my @cases = (
	[ 16, 'role grant options', <<~'SQL' ],
		CREATE ROLE staff; CREATE ROLE manager CREATEROLE; CREATE ROLE trainee;
		GRANT staff TO manager WITH ADMIN TRUE, INHERIT FALSE;
		GRANT staff TO trainee WITH SET FALSE GRANTED BY manager;
		REVOKE INHERIT OPTION FOR staff FROM trainee GRANTED BY manager;
		SQL
	[ 16, 'a role that grants its new roles to itself', <<~'SQL' ],
		SET ROLE manager; SET createrole_self_grant = 'inherit, set'; CREATE ROLE intern;
		SQL
	[ 16, 'storage in CREATE TABLE, and statistics without a name', <<~'SQL' ],
		CREATE TABLE notes (id int PRIMARY KEY, size int DEFAULT 1_000, body text STORAGE EXTERNAL);
		INSERT INTO notes SELECT n, n, repeat('x', 3000) FROM generate_series(1, 5) n;
		CREATE STATISTICS ON id, size FROM notes;
		ALTER TABLE notes ALTER body SET STORAGE DEFAULT;
		ALTER TABLE notes ADD writer text DEFAULT SYSTEM_USER, ADD stamp jsonb DEFAULT JSON_OBJECT('at': now());
		SQL
	[ 17, 'SET EXPRESSION', <<~'SQL' ],
		ALTER TABLE notes ADD double int GENERATED ALWAYS AS (size * 2) STORED;
		ALTER TABLE notes ALTER double SET EXPRESSION AS (size + size + 1);
		UPDATE notes SET size = 7 WHERE id = 1;
		SQL
	[ 17, 'MAINTAIN, and settings that go back to DEFAULT', <<~'SQL' ],
		GRANT MAINTAIN ON notes TO staff;
		ALTER TABLE notes ALTER size SET STATISTICS 10;
		ALTER TABLE notes ALTER size SET STATISTICS DEFAULT, SET ACCESS METHOD DEFAULT;
		SQL
	[ 17, 'an identity column that partitions share', <<~'SQL' ],
		CREATE TABLE log (id int GENERATED ALWAYS AS IDENTITY, day int) PARTITION BY LIST (day);
		CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1);
		INSERT INTO log_1 (day) VALUES (1), (1);
		SQL
	[ 18, 'virtual generated columns', <<~'SQL' ],
		CREATE TABLE boxes (side int, area int GENERATED ALWAYS AS (side * side), label text);
		INSERT INTO boxes (side, label) VALUES (2, 'small'), (3, 'large');
		ALTER TABLE boxes ADD volume int GENERATED ALWAYS AS (side * side * side) VIRTUAL;
		ALTER TABLE boxes ALTER area SET EXPRESSION AS (6 * side * side);
		ALTER TABLE boxes ADD code uuid DEFAULT uuidv7();
		UPDATE boxes SET side = 4 WHERE label = 'large';
		DELETE FROM boxes WHERE label = 'small';
		SQL
	[ 18, 'named NOT NULL constraints', <<~'SQL' ],
		CREATE TABLE people (id int CONSTRAINT has_id NOT NULL, name text NOT NULL, mail text);
		INSERT INTO people VALUES (1, 'a', NULL);
		ALTER TABLE people ADD CONSTRAINT has_mail NOT NULL mail NOT VALID;
		UPDATE people SET mail = '';
		ALTER TABLE people VALIDATE CONSTRAINT has_mail;
		ALTER TABLE people ALTER CONSTRAINT has_id NO INHERIT;
		ALTER TABLE people DROP CONSTRAINT people_name_not_null;
		SQL
	[ 18, 'temporal keys, and constraints that are not enforced', <<~'SQL' ],
		CREATE TABLE rates (id int4range, valid daterange, rate int CHECK (rate > 0) NOT ENFORCED,
			PRIMARY KEY (id, valid WITHOUT OVERLAPS));
		INSERT INTO rates VALUES ('[1,2)', '[2024-01-01,2025-01-01)', 5), ('[1,2)', '[2025-01-01,)', 6);
		UPDATE rates SET rate = -1 WHERE rate = 6;
		DELETE FROM rates WHERE rate = 5;
		SQL
	[ 18, 'default privileges on large objects', <<~'SQL' ],
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON LARGE OBJECTS TO staff;
		SQL
);

my $source = new_server('source');
my $target = new_server('target');

replicate($source, $target);
for my $case (grep { $_->[0] <= $version } @cases)
{
	my (undef, $name, $script) = @{$case};

	sql($source, $script);
	same_ok($source, $target, $name);
}

my $MEMBERS = q{SELECT roleid::regrole::text, member::regrole::text, grantor::regrole::text,
	inherit_option, set_option FROM pg_auth_members WHERE roleid >= 16384 ORDER BY 1, 2, 3};
is(sql($target, $MEMBERS), sql($source, $MEMBERS), 'memberships have the same grantors and options');

done_testing;
