# DDLOPTIONS PRUNEDEPENDENCIES, in the stream and in a load.
use strict;
use warnings;

use DdlGate;
use DdlGate::Verify qw(finds_ok);
use Test::More;

my $source = new_server('source');
my $target = new_server('target');
my $RULES  = <<'EXTRACT';
DDL INCLUDE MAPPED EXCLUDE OBJTYPE 'TRIGGER' EXCLUDE OBJNAME *.local_*
TABLEEXCLUDE *.basket;
TABLE *.customer, COLSEXCEPT (card), COLMAP (USEDEFAULTS, email = 'hidden');
TABLE *.numbered, COLSEXCEPT (id, pin);
TABLE *.tenant, WHERE (id = 7);
TABLE *.*;
EXTRACT

my $SCHEMA = <<'SQL';
CREATE TABLE basket (id int PRIMARY KEY);
CREATE TABLE tenant (id int PRIMARY KEY);
CREATE FUNCTION local_check(int) RETURNS bool IMMUTABLE LANGUAGE sql RETURN true;
CREATE TABLE customer (
	id int PRIMARY KEY CHECK (id > 0) CHECK (local_check(id)),
	card text CONSTRAINT one_card UNIQUE DEFERRABLE NOT NULL COLLATE "C" CHECK (card <> ''),
	CONSTRAINT has_at CHECK (email LIKE '%@%'),
	email text UNIQUE,
	tenant int REFERENCES tenant,
	EXCLUDE (lower(email) WITH =));
CREATE TABLE numbered (id int GENERATED ALWAYS AS IDENTITY, pin int NOT NULL DEFAULT 0,
	twice int GENERATED ALWAYS AS (pin * 2) STORED);
ALTER TABLE numbered ALTER pin DROP DEFAULT, ALTER pin ADD GENERATED ALWAYS AS IDENTITY;
ALTER SEQUENCE numbered_pin_seq INCREMENT 2;
INSERT INTO numbered DEFAULT VALUES;
ALTER TABLE numbered ALTER id DROP IDENTITY, DROP twice, ADD twice timestamptz DEFAULT now();
CREATE TABLE line (
	FOREIGN KEY (basket) REFERENCES basket,
	id int PRIMARY KEY, basket int, customer int REFERENCES customer, email text REFERENCES customer (email));
CREATE UNIQUE INDEX by_email ON customer (upper(email));
CREATE INDEX plain ON customer (email);
CREATE INDEX on_basket ON basket (id);
CREATE VIEW baskets AS TABLE basket;
CREATE VIEW over_baskets AS SELECT id FROM baskets;
CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM over_baskets;
CREATE UNIQUE INDEX on_counted ON counted (count);
CREATE VIEW customers AS SELECT id, card FROM customer;
CREATE FUNCTION first_basket() RETURNS int LANGUAGE sql RETURN (SELECT min(id) FROM basket);
CREATE FUNCTION of_basket(basket) RETURNS int LANGUAGE sql RETURN 1;
CREATE POLICY known ON line USING (basket IN (SELECT id FROM basket));
CREATE TRIGGER quiet BEFORE UPDATE ON line FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE line ADD note text, ADD CONSTRAINT again FOREIGN KEY (basket) REFERENCES basket NOT VALID,
	ADD other int DEFAULT first_basket();
ALTER TABLE line VALIDATE CONSTRAINT again;
ALTER TABLE line RENAME CONSTRAINT again TO once_more;
ALTER TABLE line DISABLE TRIGGER quiet, ALTER note SET DEFAULT 'x';
ALTER TABLE customer CLUSTER ON by_email;
ALTER INDEX by_email RENAME TO by_mail;
COMMENT ON CONSTRAINT has_at ON customer IS 'cut';
COMMENT ON VIEW over_baskets IS 'cut';
COMMENT ON TRIGGER quiet ON line IS 'cut';
GRANT SELECT ON baskets, customers TO PUBLIC;
ALTER VIEW over_baskets RENAME TO above;
REFRESH MATERIALIZED VIEW counted;
INSERT INTO basket VALUES (1);
INSERT INTO tenant VALUES (7), (8);
INSERT INTO customer VALUES (1, 'a', 'a@a', 7), (2, 'b', 'b@b', 8);
INSERT INTO line VALUES (1, 1, 2, 'b@b');
SQL

sub objects_in
{
	my ($schema) = @_;

	sync($target);
	return sql($target, <<~"SQL");
		SELECT string_agg(name, ' ' ORDER BY name) FROM (
			SELECT relname, relnamespace FROM pg_class UNION SELECT proname, pronamespace FROM pg_proc
			UNION SELECT conname, connamespace FROM pg_constraint WHERE contype <> 'n') o (name, schema)
		WHERE schema = '$schema'::regnamespace
		SQL
}
my $KEPT = 'customer customer_id_check customer_pkey customers line line_customer_fkey line_pkey numbered plain tenant tenant_pkey';

sql($source, "CREATE SCHEMA loaded; SET search_path = loaded; $SCHEMA");
replicate($source, $target, initial_load => 'all', extract => "DDLOPTIONS PRUNEDEPENDENCIES\n$RULES");
is(objects_in('loaded'), $KEPT, 'a load leaves out what depends on something left out');
sql($source, "CREATE SCHEMA streamed; SET search_path = streamed; $SCHEMA");
is(objects_in('streamed'), $KEPT, 'and so does the stream');
is(sql($target, "SELECT l.*, c.email FROM $_.line l JOIN $_.customer c ON c.id = customer"),
	'1|1|2|b@b|x|1|hidden', "the rest has run in schema $_")
  for qw(loaded streamed);
finds_ok($target, q{}, 'verify expects no more');

like(sql($source, q{SELECT string_agg(rule, E'\n') FROM ddlgate.history}),
	qr/cut FOREIGN KEY \(basket\) REFERENCES basket: .*basket are left out/, 'history shows each cut');
like(sql($source, q{SELECT * FROM ddlgate.explain_ddl('ext', 'ALTER TABLE loaded.line ADD x int REFERENCES loaded.basket')}),
	qr/cut REFERENCES loaded.basket/, 'explain_ddl too');

sql($source, <<'SQL');
CREATE SCHEMA keys;
CREATE TABLE keys.customer (id int,PRIMARY KEY (id, email), email text, n int);
ALTER TABLE keys.customer DROP CONSTRAINT customer_pkey, ADD PRIMARY KEY (email, n);
SQL
sync($target);
is(sql($target, q{SELECT attname FROM pg_attribute WHERE attrelid = 'keys.customer'::regclass AND attnum > 0 AND attnotnull}),
	"id\nn", 'a primary key that is cut leaves its other columns NOT NULL');

sql($source, <<"SQL") for qw(loaded streamed);
SET search_path = $_;
ALTER TABLE line DROP CONSTRAINT once_more, DROP CONSTRAINT line_customer_fkey, DROP CONSTRAINT line_email_fkey;
ALTER TABLE customer DROP CONSTRAINT one_card, ALTER card DROP NOT NULL;
ALTER POLICY known ON line USING (true);
DROP POLICY known ON line;
DROP TRIGGER quiet ON line;
REINDEX INDEX by_mail;
DROP INDEX CONCURRENTLY by_mail;
DROP INDEX plain, on_basket;
DROP MATERIALIZED VIEW counted;
CREATE OR REPLACE VIEW customers AS SELECT id, card FROM customer WHERE id IN (TABLE basket);
DROP VIEW above, customers;
DROP FUNCTION of_basket;
DROP TABLE basket CASCADE;
SQL
is(objects_in($_), 'customer customer_id_check customer_pkey line line_pkey numbered tenant tenant_pkey', "later DDL in schema $_")
  for qw(loaded streamed);

sql($source, q{SELECT ddlgate.set_params('ext', } . quote_literal($RULES) . ')');
sql($source, 'CREATE TABLE basket (id int PRIMARY KEY); CREATE TABLE line (id int REFERENCES basket)');
like(wait_for_abend($target), qr/PRUNEDEPENDENCIES/, q{without the option, an abend's hint names it});
sql($target, q{SELECT ddlgate.skip_ddl('rep')});
sql($source, q{CREATE TABLE customer (card text NOT NULL); INSERT INTO customer VALUES ('a')});
wait_until($target, q{SELECT to_regclass('customer') IS NOT NULL});
like(wait_for_abend($target), qr/not-null.*PRUNEDEPENDENCIES/s, 'also for a row');

done_testing();
