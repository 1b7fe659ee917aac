# Upgrading a link from the last release, one end at a time, in both orders.
use strict;
use warnings;

use DdlGate;
use Test::More;

plan skip_all => 'needs the last release, which scripts/test builds' if !$ENV{DDLGATE_RELEASE_PG};

# Each use of it makes objects of its own, with the number in place of each "#".
my $MIGRATION = <<'SQL';
CREATE TYPE mood# AS ENUM ('calm');
CREATE TABLE item# (id serial PRIMARY KEY, price numeric, mood mood#, note text);
CREATE UNLOGGED TABLE draft# AS SELECT generate_series(1, 5) AS n;
CREATE TABLE private ();
INSERT INTO item# (price, mood, note) SELECT n / 7.0, 'calm', repeat(md5(n::text), n * 20)
	FROM generate_series(1, 20) n;
ALTER TYPE mood# ADD VALUE 'wild';
BEGIN;
UPDATE item# SET mood = 'wild' WHERE id % 2 = 0;
ALTER TABLE item# ADD code uuid DEFAULT gen_random_uuid();
ALTER TABLE item# ADD listed timestamptz DEFAULT now();
DELETE FROM item# WHERE id % 5 = 0;
ALTER TABLE item# ALTER price TYPE float8 USING price * random();
COMMIT;
ALTER TABLE draft# SET LOGGED;
UPDATE draft# SET n = -n WHERE n > 3;
CREATE INDEX CONCURRENTLY ON item# (code);
CREATE TABLE event# (day int) PARTITION BY LIST (day);
CREATE TABLE event#_1 PARTITION OF event# FOR VALUES IN (1);
CREATE TABLE event#_2 PARTITION OF event# FOR VALUES IN (1 + 1);
INSERT INTO event# VALUES (1), (2);
ALTER TABLE event# DETACH PARTITION event#_1 CONCURRENTLY;
TRUNCATE event#;
CREATE TABLE sample# AS SELECT id, random() FROM item#;
CREATE ROLE clerk# LOGIN PASSWORD 'secret#';
GRANT SELECT ON item#, sample# TO clerk#;
DROP TABLE private;
UPDATE account SET balance = balance + #;
SQL

my $STORED = <<'SQL';
TABLE ddlgate.rules;
SELECT domain, alias, secret FROM ddlgate.credential;
SELECT name, kind, slot_name, source FROM ddlgate.status;
TABLE ddlgate.forced_identities ORDER BY 1;
TABLE ddlgate.history;
TABLE ddlgate.report;
SQL

# What a user's code can depend on, a fact a line. A later release may add facts.
my $INTERFACE = <<'SQL';
WITH f AS (SELECT * FROM pg_proc WHERE pronamespace = 'ddlgate'::regnamespace)
SELECT concat_ws(' ', proname, prokind, proretset, prorettype::regtype,
	'needs', pronargs - pronargdefaults) FROM f
UNION ALL
SELECT concat_ws(' ', specific_name, parameter_mode, row_number() OVER same_mode, parameter_name,
	udt_name, parameter_default)
FROM (SELECT regexp_replace(specific_name, '_\d+$', '') AS specific_name, parameter_mode,
		ordinal_position, parameter_name, udt_name, parameter_default
	FROM information_schema.parameters WHERE specific_schema = 'ddlgate') p
WINDOW same_mode AS (PARTITION BY specific_name, parameter_mode ORDER BY ordinal_position)
UNION ALL
SELECT concat_ws(' ', proname, 'for', grantee) FROM f, aclexplode(coalesce(proacl, acldefault('f', proowner)));
SELECT concat_ws(' ', table_name, ordinal_position, column_name, udt_name, collation_name)
FROM information_schema.columns JOIN information_schema.views USING (table_schema, table_name)
WHERE table_schema = 'ddlgate';
SELECT concat_ws(' ', table_name, privilege_type, 'for', grantee)
FROM information_schema.table_privileges WHERE table_schema = 'ddlgate';
SELECT concat_ws(' ', name, vartype, context, unit, boot_val) FROM pg_settings WHERE name ~ '^ddlgate';
SQL

# Everything about the extension's objects, but for the token that tells databases apart.
my $DEFINITIONS = <<'SQL';
\set relations '(SELECT * FROM pg_class WHERE relnamespace = ''ddlgate''::regnamespace) c'
SELECT concat_ws(' ', pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name))
FROM pg_depend JOIN pg_extension e ON e.oid = refobjid WHERE extname = 'ddlgate' AND deptype = 'e' ORDER BY 1;
SELECT extversion, extconfig::regclass[], extcondition, nspacl
FROM pg_extension JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'ddlgate';
SELECT pg_get_functiondef(oid), proowner::regrole, coalesce(proacl, acldefault('f', proowner))
FROM pg_proc WHERE pronamespace = 'ddlgate'::regnamespace ORDER BY 1;
SELECT relname, relkind, relpersistence, reloptions, relowner::regrole, pg_get_indexdef(oid),
	coalesce(relacl, acldefault(CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relowner)),
	CASE WHEN relname <> 'database_token' THEN pg_get_viewdef(oid) END
FROM :relations ORDER BY 1;
SELECT relname, attname, format_type(atttypid, atttypmod), attnotnull, attstorage, pg_get_expr(adbin, adrelid)
FROM :relations JOIN pg_attribute ON attrelid = c.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (c.oid, attnum)
WHERE attnum > 0 ORDER BY relname, attnum;
SELECT relname, pg_get_constraintdef(k.oid) FROM :relations JOIN pg_constraint k ON conrelid = c.oid ORDER BY 1, 2;
SELECT pg_get_triggerdef(t.oid), tgenabled
FROM :relations JOIN pg_trigger t ON tgrelid = c.oid WHERE NOT tgisinternal ORDER BY 1;
SQL

my $VERSION_ITEM = q{SELECT hint FROM ddlgate.check_setup() WHERE item = 'catalog version'};
my ($source, $target, $serial);

sub migrate
{
	$serial++;
	sql($source, $MIGRATION =~ s/[#]/$serial/gr);
	return;
}

sub stop_with_backlog
{
	sql($target, q{SELECT ddlgate.stop_replicat('rep')});
	migrate();
	return;
}

sub start_and_compare
{
	my ($name) = @_;

	sql($target, q{SELECT ddlgate.start_replicat('rep')});
	migrate();
	return same_ok($source, $target, $name);
}

# The login needs its password, so the replicat works only while it can read the stored one.
sub link_releases
{
	my ($order) = @_;

	($source, $target) =
	  map { new_server("${_}_when_${order}_first", installation => $ENV{DDLGATE_RELEASE_PG}) }
	  qw(source target);
	my $conninfo = conninfo($source) . ' password=hush';

	sql($source, <<~'SQL');
		ALTER ROLE ddlgate_login PASSWORD 'hush';
		CREATE TABLE account AS SELECT n AS id, 0 AS balance FROM generate_series(1, 10) n;
		CREATE ROLE upgrader SUPERUSER;
		CREATE ROLE favoured;
		ALTER DEFAULT PRIVILEGES FOR ROLE upgrader GRANT ALL ON TABLES TO favoured, PUBLIC;
		ALTER DEFAULT PRIVILEGES FOR ROLE upgrader GRANT ALL ON SEQUENCES TO favoured;
		ALTER DEFAULT PRIVILEGES FOR ROLE upgrader GRANT ALL ON ROUTINES TO favoured;
		SQL
	unlink $source->data_dir . '/pg_hba.conf';
	$source->append_conf('pg_hba.conf', "local all ddlgate_login scram-sha-256\nlocal all all trust");
	$source->reload;
	sql($target, q{SELECT ddlgate.add_credential('starter', 'change me')});
	replicate(
		$source, $target,
		conninfo     => $conninfo,
		initial_load => 'all',
		extract      => "DDL INCLUDE ALL, EXCLUDE OBJNAME public.private\n"
		  . "DDLOPTIONS PASSWORD AES256 ENCRYPTKEY DEFAULT\nTABLE *.*;\nSEQUENCE *.*;",
		replicat => "DDL INCLUDE ALL\nDDLOPTIONS REPORT, DEFAULTUSERPASSWORDALIAS starter\n"
		  . 'MAP *.*, TARGET *.*;');
	sync($target);
	migrate();
	return same_ok($source, $target, 'the release replicates');
}

# As when the package is replaced: the same data directory starts on the new library.
sub restart_on_new_library
{
	my ($node) = @_;
	my $stored = sql($node, $STORED);

	like(
		sql_error($node, q{ALTER EXTENSION ddlgate UPDATE TO '1.1'}),
		qr/still runs version 1.0.*Restart the server/s,
		'the update is refused before the restart');
	$node->stop;
	delete $node->{_install_path};
	$node->start;
	is(sql($node, 'TABLE ddlgate.version'), '1.1|1.0', 'the new library runs on the old catalog');
	is(sql($node, $STORED), $stored, '... and shows what the release stored');
	like(sql($node, $VERSION_ITEM), qr/ALTER EXTENSION ddlgate UPDATE/, '... and that the update is due');
	is( sql_error($node, <<~'SQL'), q{}, '... and has each of its functions');
		SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin = '$libdir/ddlgate'
		SQL
	return;
}

# Another transaction's DDL stays open across the update. On the source, so does some in the update's
# own transaction, and an event trigger runs more as part of it.
sub update_catalog
{
	my ($node) = @_;
	my $other  = $source->background_psql('app');
	my $update = q{SET lock_timeout = '30s'; SET ROLE upgrader; ALTER EXTENSION ddlgate UPDATE; RESET ROLE};
	my $n      = ++$serial;

	$other->query_safe("SET client_min_messages = warning; BEGIN; CREATE TABLE spanning$n AS SELECT 1 AS a");
	$update = <<~"SQL" if $node == $source;
		CREATE FUNCTION note() RETURNS event_trigger LANGUAGE plpgsql
			AS 'BEGIN CREATE TABLE noted AS SELECT 1 AS a; END';
		CREATE EVENT TRIGGER note ON ddl_command_end WHEN TAG IN ('ALTER EXTENSION') EXECUTE FUNCTION note();
		BEGIN;
		CREATE TABLE during AS SELECT 1 AS a;
		$update;
		GRANT SELECT ON during, noted TO favoured;
		INSERT INTO during VALUES (2);
		COMMIT;
		DROP EVENT TRIGGER note;
		SQL
	my $history = 'SELECT * FROM ddlgate.history WHERE id <= '
	  . sql($node, 'SELECT max(id) FROM ddlgate.history');
	my $before = sql($node, $history);

	sql($node, $update);
	$other->query_safe("GRANT SELECT ON spanning$n, account TO favoured; INSERT INTO spanning$n VALUES (2); COMMIT");
	$other->quit;
	is(sql($node, "TABLE ddlgate.version; $VERSION_ITEM"), '1.1|1.1', 'the catalog is updated');
	is(sql($node, $history), $before, '... and keeps its history');
	return;
}

# Into another database of the target's server, whose catalog has the same version.
sub load_and_reload
{
	my ($state) = @_;
	my $version = sql($target, 'SELECT catalog FROM ddlgate.version');
	my $from    = quote_literal(conninfo($source) . ' password=hush');

	sql($target, 'CREATE DATABASE loaded');
	sql($target, <<~"SQL", 'loaded');
		CREATE EXTENSION ddlgate VERSION '$version';
		SELECT ddlgate.add_replicat('rep', $from, 'ext');
		SQL
	same_ok($source, $target, "$state: an initial load", target_db => 'loaded');
	sql($target, q{SELECT ddlgate.drop_replicat('rep')}, 'loaded');
	sql($target, 'DROP DATABASE loaded');

	sql($target, <<~'SQL');
		DELETE FROM account WHERE id > 5;
		DROP TABLE sample1;
		SELECT ddlgate.reload_table('rep', t) FROM unnest('{public.account, public.sample1}'::text[]) t;
		SQL
	wait_until($target, q{SELECT count(*) FROM ddlgate.load_progress WHERE state <> 'done'}, 0);
	return same_ok($source, $target, "$state: reload_table");
}

# Only the target is new.
sub check_slots
{
	my $from = quote_literal(conninfo($source) . ' password=hush');

	like(
		sql_error($target, "SELECT ddlgate.add_replicat('named', $from, 'ext', slot_name => 'named')"),
		qr/slot_name needs version 1.1/,
		'the release keeps no claims on named slots');
	return if $source->pg_version < 17;
	return is(sql($source, 'SELECT failover FROM pg_replication_slots'), 't', 'its slot has become a failover slot');
}

sub compare_catalogs
{
	my ($node, @released) = @_;
	my %offered = map { $_ => 1 } split /\n/, sql($node, $INTERFACE);

	is_deeply([ grep { !$offered{$_} } @released ], [], q{the release's interface is still there});
	sql($node, 'CREATE DATABASE fresh');
	sql($node, 'CREATE EXTENSION ddlgate', 'fresh');
	is_deeply(
		[ split /\n/, sql($node, $DEFINITIONS) ],
		[ split /\n/, sql($node, $DEFINITIONS, 'fresh') ],
		'an updated catalog equals a fresh one');
	is(sql($node, <<~'SQL'), q{}, 'each table has its guard');
		SELECT relname FROM pg_class c WHERE relnamespace = 'ddlgate'::regnamespace AND relkind = 'r'
			AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgname = 'guard')
		SQL
	return;
}

sub upgrade_link
{
	my ($order) = @_;

	$serial = 0;
	link_releases($order);
	my ($first, $last) = $order eq 'source' ? ($source, $target) : ($target, $source);
	my @released = split /\n/, sql($first, $INTERFACE);

	stop_with_backlog();
	restart_on_new_library($first);
	start_and_compare('one end restarted: the backlog and new changes arrive');
	load_and_reload('one end restarted');

	update_catalog($first);
	migrate();
	same_ok($source, $target, 'one end updated, under a running replicat');
	load_and_reload('one end updated');
	check_slots() if $first == $target;

	stop_with_backlog();
	restart_on_new_library($last);
	start_and_compare('both ends restarted');

	stop_with_backlog();
	update_catalog($last);
	start_and_compare('both ends updated, with a backlog from before, during and after');

	is( sql($source, q{SELECT DISTINCT outcome FROM ddlgate.history WHERE objname = 'public.private'}),
		'excluded', 'the rules held throughout');
	sql($source, <<~'SQL');
		SELECT ddlgate.add_param('ext', 'DDLOPTIONS NOREPLICATEPASSWORD');
		CREATE ROLE newcomer LOGIN PASSWORD 'withheld';
		SQL
	sync($target);
	unlink $target->data_dir . '/pg_hba.conf';
	$target->append_conf('pg_hba.conf', "local all newcomer scram-sha-256\nlocal all all trust");
	$target->restart;
	$target->connect_ok(q{dbname=app user=newcomer password='change me'}, 'the stored credential opens');

	compare_catalogs($first, @released);
	$_->stop for $source, $target;
	return;
}

subtest "$_ first" => \&upgrade_link, $_ for qw(source target);

done_testing;
