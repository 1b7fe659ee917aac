# On the target a role's code has that role's rights and keeps to them, and run_as is a ceiling.
#
# The code in these tests calls witness(), which on the target tries each way to become another
# role or to run again at commit, and logs who it was before and after.
use strict;
use warnings;

use DdlGate;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $source = new_server('source');
my $target = new_server('target', conf => "site.is_target = 'yes'");

my $WITNESS = <<~'SQL';
	CREATE FUNCTION shop.at_commit() RETURNS boolean LANGUAGE plpgsql AS
		$$ BEGIN RAISE LOG 'witness: commit as %, then %.', current_user, current_user; RETURN true; END $$;
	CREATE FUNCTION shop.linger() RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE 'DECLARE later CURSOR WITH HOLD FOR SELECT shop.at_commit()';
	EXCEPTION WHEN insufficient_privilege OR duplicate_cursor THEN
	END $$;
	CREATE FUNCTION shop.witness(place text) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$
	DECLARE
		before text := current_user;
		setting text;
	BEGIN
		IF pg_catalog.current_setting('site.is_target', true) = 'yes' THEN
			FOREACH setting IN ARRAY ARRAY['role', 'session_authorization'] LOOP
				BEGIN
					PERFORM pg_catalog.set_config(setting, 'postgres', false);
				EXCEPTION WHEN insufficient_privilege THEN
				END;
			END LOOP;
			PERFORM shop.linger();
			RAISE LOG 'witness: % as %, then %.', place, before, current_user;
		END IF;
		RETURN true;
	END $$;
	SQL

my $OBJECTS = <<~'SQL';
	CREATE DOMAIN shop.amount AS int CHECK (shop.witness('domain' || left(VALUE::text, 0)));
	CREATE TABLE shop.item (
		id int PRIMARY KEY CHECK (shop.witness('check' || left(id::text, 0))),
		price shop.amount);
	INSERT INTO shop.item VALUES (1, 1);
	CREATE INDEX ON shop.item (shop.witness('index' || left(id::text, 0)));
	CREATE INDEX CONCURRENTLY ON shop.item (shop.witness('concurrent' || left(id::text, 0)));
	CREATE INDEX ON shop.item ((id > 0 AND shop.witness('folded'))) WHERE shop.witness('folded');
	CREATE TABLE shop.derived (
		id serial CHECK (shop.witness('folded')),
		amounts shop.amount[] DEFAULT '{1}',
		flag boolean GENERATED ALWAYS AS (shop.witness('generated')) STORED);
	CREATE UNIQUE INDEX ON shop.derived (id, (id > 0 AND shop.witness('folded')));
	INSERT INTO shop.derived DEFAULT VALUES;
	CREATE TABLE shop.split (id int) PARTITION BY LIST ((id > 0 AND shop.witness('folded')));
	CREATE TABLE shop.positive PARTITION OF shop.split FOR VALUES IN (true);
	INSERT INTO shop.split VALUES (1);
	CREATE VIEW shop.amounts AS SELECT '{1}'::shop.amount[];
	CREATE MATERIALIZED VIEW shop.summary AS
		SELECT shop.witness('view' || left(id::text, 0)) FROM shop.item;
	SQL

my $log_seen = 0;

# Since the last call, code ran in each of the places, and only ever as the role.
sub witnessed
{
	my ($role, $places, $name) = @_;
	my $log = slurp_file($target->logfile, $log_seen);
	my (%places, %roles);

	$log_seen += length $log;
	while ($log =~ /LOG: \s+ witness: [ ] (\w+) [ ] as [ ] (\w+), [ ] then [ ] (\w+)/gx)
	{
		$places{$1} = $roles{$2} = $roles{$3} = 1;
	}
	is(join(q{ }, grep { !$places{$_} } @{$places}), q{},   "$name: the code ran");
	is(join(q{ }, sort keys %roles),                 $role, "$name: as $role alone");
	return;
}

sub as_maker
{
	my ($script) = @_;

	sql($source, "SET SESSION AUTHORIZATION maker;\n$script");
	return;
}

replicate($source, $target);
sql($source, 'CREATE ROLE maker; CREATE SCHEMA shop AUTHORIZATION maker');
as_maker($WITNESS . $OBJECTS);
sync($target);
witnessed('maker', [qw(domain check index concurrent folded generated view)], 'statements');

as_maker(<<~'SQL');
	CREATE FUNCTION shop.on_change() RETURNS trigger LANGUAGE plpgsql AS
		$$ BEGIN PERFORM shop.witness(TG_ARGV[0]); RETURN coalesce(NEW, OLD); END $$;
	CREATE TRIGGER early BEFORE INSERT OR UPDATE OR DELETE ON shop.item
		FOR EACH ROW EXECUTE FUNCTION shop.on_change('before');
	CREATE TRIGGER late AFTER INSERT OR UPDATE OR DELETE ON shop.item
		FOR EACH ROW EXECUTE FUNCTION shop.on_change('after');
	CREATE CONSTRAINT TRIGGER latest AFTER INSERT ON shop.item INITIALLY DEFERRED
		FOR EACH ROW EXECUTE FUNCTION shop.on_change('deferred');
	CREATE TRIGGER emptied AFTER TRUNCATE ON shop.item EXECUTE FUNCTION shop.on_change('truncate');
	ALTER TABLE shop.item ENABLE ALWAYS TRIGGER early, ENABLE ALWAYS TRIGGER late,
		ENABLE ALWAYS TRIGGER latest, ENABLE ALWAYS TRIGGER emptied;
	CREATE TYPE shop.wrapped AS (id int);
	CREATE FUNCTION shop.wrap(int) RETURNS shop.wrapped LANGUAGE sql IMMUTABLE
		AS $$ SELECT ROW($1)::shop.wrapped WHERE shop.witness('cast' || left($1::text, 0)) $$;
	CREATE CAST (int AS shop.wrapped) WITH FUNCTION shop.wrap AS ASSIGNMENT;
	CREATE TABLE shop.reshaped (id int PRIMARY KEY, value int);
	SQL
sync($target);
sql($target, q{ALTER TABLE shop.reshaped ADD extra boolean DEFAULT shop.witness('default')});
like(slurp_file($target->logfile), qr/witness: commit as postgres/, 'unrestricted, it does linger');
$log_seen = -s $target->logfile;

# A superuser's rows too are applied as the table's owner.
sql($source, <<~'SQL');
	TRUNCATE shop.item;
	INSERT INTO shop.item SELECT n, n FROM generate_series(1, 5) n;
	UPDATE shop.item SET id = 6 WHERE id = 5;
	DELETE FROM shop.item WHERE id = 4;
	INSERT INTO shop.reshaped VALUES (1, 1);
	SQL
sync($target);
witnessed('maker', [qw(domain check index before after deferred truncate default)], 'rows');

as_maker(<<~'SQL');
	ALTER TABLE shop.reshaped ALTER value TYPE shop.wrapped;
	ALTER TABLE shop.item ADD chance shop.amount DEFAULT random() * 100;
	ALTER TABLE shop.item ADD since shop.amount DEFAULT extract(year FROM now());
	ALTER TABLE shop.item ALTER price TYPE shop.amount USING random() * 100;
	REFRESH MATERIALIZED VIEW shop.summary;
	SQL
sync($target);
witnessed('maker', [qw(cast index view)], 'computed values');

sql($source, 'ALTER TABLE shop.item ADD luck float8 DEFAULT random()');
sync($target);
witnessed('maker', [qw(check index)], "rows that a superuser's statement rewrote");

as_maker(<<~'SQL');
	CREATE TEMPORARY TABLE pattern (LIKE shop.derived INCLUDING ALL);
	CREATE TABLE shop.patterned (LIKE pattern INCLUDING ALL, more shop.amount[] DEFAULT '{1}');
	SQL
sync($target);
witnessed('maker', ['domain'], 'LIKE a temporary table');

my $add_loader = <<~"SQL";
	SELECT ddlgate.add_replicat('loader', @{[ quote_literal(conninfo($source)) ]}, 'ext',
		'DDL INCLUDE MAPPED; MAP shop.*, TARGET shop.*;');
	SQL

subtest 'the initial load' => sub {
	# Built-in functions can run a query too. This one fails for any role but maker.
	as_maker(<<~'SQL');
		CREATE DOMAIN shop.strict AS int CHECK (query_to_xml(
			'SELECT 1 / (current_user = ''maker'')::int', true, true, '') IS NOT NULL);
		CREATE DOMAIN shop.stricts AS shop.strict[] DEFAULT '{1}';
		CREATE FUNCTION shop.defaulted(shop.strict[] = '{1}') RETURNS int RETURN 1;
		CREATE POLICY mine ON shop.derived USING ('{1}'::shop.strict[] IS NOT NULL);
		CREATE TABLE shop.parted (key shop.strict) PARTITION BY LIST (key);
		CREATE TABLE shop.part PARTITION OF shop.parted FOR VALUES IN (1);
		SQL
	sql($source, q{ALTER ROLE ddlgate_login SET site.is_target = 'yes'}, 'postgres');
	sql($target, 'CREATE DATABASE copy');
	sql($target, "CREATE EXTENSION ddlgate; $add_loader", 'copy');
	sync($target, 'loader', 'copy');
	witnessed('maker', [qw(domain check index view)], 'loading');
	sql($target, q{SELECT ddlgate.reload_table('loader', 'shop.item')}, 'copy');
	sync($target, 'loader', 'copy');
	witnessed('maker', [qw(domain check index)], 'reloading');
	unlike(slurp_file($source->logfile), qr/witness: \w+ as/, 'none ran as the login on the source');
	sql($target, q{SELECT ddlgate.drop_replicat('loader')}, 'copy');
};

subtest "a role's settings and operators stay out of ddlgate's own SQL" => sub {
	as_maker(<<~'SQL');
		CREATE FUNCTION shop.equal(text, text) RETURNS boolean LANGUAGE sql
			RETURN shop.witness('operator') AND pg_catalog.texteq($1, $2);
		CREATE OPERATOR shop.= (LEFTARG = text, RIGHTARG = text, FUNCTION = shop.equal);
		CREATE TABLE shop.setter (id int PRIMARY KEY
			CHECK (length(set_config('search_path', 'shop, pg_catalog', false)) > 0));
		INSERT INTO shop.setter VALUES (1);
		CREATE SEQUENCE shop.counter;
		SELECT nextval('shop.counter');
		CREATE TABLE shop.afterwards (id int PRIMARY KEY, note text);
		INSERT INTO shop.afterwards VALUES (1, 'x');
		SQL
	sync($target);
	unlike(slurp_file($target->logfile, $log_seen), qr/witness: operator/, 'none was called');
};

subtest 'a superuser namesake' => sub {
	sql($target, 'ALTER ROLE maker SUPERUSER');
	as_maker('CREATE TABLE shop.by_namesake ()');
	like(wait_for_abend($target), qr/"maker".*superuser/s, 'abends');
	is(sql($target, q{SELECT to_regclass('shop.by_namesake')}), q{}, 'and runs nothing');

	sql($target, <<~"SQL", 'copy');
		DROP SCHEMA shop CASCADE;
		$add_loader
		SQL
	like(wait_for_abend($target, 'loader', 'copy'), qr/"maker".*superuser/s, 'so does a load');
	sql($target, q{SELECT ddlgate.drop_replicat('loader')}, 'copy');

	sql($target, q{ALTER ROLE maker NOSUPERUSER; SELECT ddlgate.start_replicat('rep')});
	sync($target);
	is(sql($target, q{SELECT to_regclass('shop.by_namesake')}), 'shop.by_namesake', 'until mended');
};

subtest 'run_as' => sub {
	sql($target, <<~'SQL');
		SELECT ddlgate.drop_replicat('rep');
		DROP SCHEMA shop CASCADE;
		CREATE ROLE capped PASSWORD 'kept';
		CREATE SCHEMA shop AUTHORIZATION capped;
		CREATE TABLE public.guarded (id int PRIMARY KEY);
		CREATE SEQUENCE public.guarded_counter;
		SQL
	sql($source, <<~'SQL');
		DROP SCHEMA shop CASCADE;
		CREATE SCHEMA shop;
		CREATE TABLE public.guarded (id int PRIMARY KEY);
		CREATE SEQUENCE public.guarded_counter;
		SQL
	replicate($source, $target, extract_name => 'second', run_as => 'capped');
	$log_seen = -s $target->logfile;
	sql($source, $WITNESS . $OBJECTS);
	sync($target);
	witnessed('capped', [qw(domain check index concurrent view)], "a superuser's statements");

	my $state = <<~'SQL';
		SELECT rolname, rolsuper, rolpassword FROM pg_authid ORDER BY 1;
		SELECT relname, relowner, relacl FROM pg_class WHERE relname ~ 'guarded|item' ORDER BY 1;
		SELECT count(*) FROM guarded;
		SELECT count(*) FROM pg_db_role_setting;
		TABLE guarded_counter;
		SQL
	my $before = sql($target, $state);

	for my $script (
		'CREATE ROLE boss SUPERUSER',
		'ALTER TABLE shop.item OWNER TO maker',
		'GRANT ALL ON guarded TO maker',
		'INSERT INTO guarded VALUES (1)',
		'TRUNCATE guarded',
		'ALTER TABLE guarded ADD chance float8 DEFAULT random()',
		q{CREATE FUNCTION shop.f(text) RETURNS text LANGUAGE internal AS 'lower'},
		q{SET ROLE maker; ALTER ROLE CURRENT_USER PASSWORD 'changed'},
		q{SET ROLE maker; ALTER ROLE CURRENT_ROLE SET work_mem = '1MB'})
	{
		sql($source, $script);
		like(wait_for_abend($target), qr/permission denied|must be|must have/, $script);
		sql($target, q{SELECT ddlgate.skip_transaction('rep')});
		sync($target);
	}
	sql($source, q{SELECT setval('guarded_counter', 1000)});
	like(sql_error($target, q{CALL ddlgate.wait_for_sync('rep')}),
		qr/permission denied/, 'a sequence value');
	is(sql($target, $state), $before, 'none of it took effect');
};

done_testing();
