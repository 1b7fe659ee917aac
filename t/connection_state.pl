# A statement means on the target what it meant in its connection, and none of that leaks.
use strict;
use warnings;

use DdlGate;
use Test::More;

my ($source, $target) = map { new_server($_) } qw(source target);
replicate($source, $target);

sql($source, <<'SQL');
CREATE ROLE clerk;
CREATE ROLE chief IN ROLE clerk;
CREATE SCHEMA clerk AUTHORIZATION clerk;
BEGIN;
SET SESSION AUTHORIZATION chief;
SET ROLE clerk;
CREATE TABLE desk (id int PRIMARY KEY);
GRANT SELECT ON desk TO SESSION_USER;
ALTER DEFAULT PRIVILEGES GRANT INSERT ON TABLES TO chief;
CREATE INDEX ON desk (id);
CREATE TABLE drawer (id int);
RESET SESSION AUTHORIZATION;
CREATE TABLE desk (id int PRIMARY KEY);
SET LOCAL search_path = '';
CREATE TABLE public.shelf (d public.desk);
COMMIT;
SET search_path = nowhere, clerk, public;
CREATE FUNCTION pinned() RETURNS int LANGUAGE sql SET search_path FROM CURRENT RETURN 1;
CREATE FUNCTION as_clerk() RETURNS int LANGUAGE sql SET role = clerk RETURN 1;
ALTER ROLE chief SET role = clerk;
SQL
same_ok($source, $target, 'roles and search paths');

sql($source, <<'SQL');
BEGIN;
SET LOCAL datestyle = 'German';
SET LOCAL intervalstyle = sql_standard;
SET LOCAL timezone = 'Pacific/Chatham';
SET LOCAL transform_null_equals = on;
SET LOCAL array_nulls = off;
CREATE TABLE odd (d date DEFAULT '1.2.2003', i interval DEFAULT '-1 1:00', a text[] DEFAULT '{NULL}',
	t timestamptz DEFAULT '2003-02-01 00:00', CHECK (d = NULL OR true));
RESET ALL;
CREATE TABLE even (d date DEFAULT '1/2/2003', t timestamptz DEFAULT '2003-02-01 00:00');
COMMIT;
SET escape_string_warning = off;
SET standard_conforming_strings = off \; COMMENT ON TABLE odd IS 'parsed before the SET: \t';
COMMENT ON TABLE even IS 'a tab: \t, a quote: \'';
SQL
same_ok($source, $target, 'styles, time zone and string escaping');

sql($source, <<'SQL');
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE annex LOCATION '';
CREATE ACCESS METHOD other_heap TYPE TABLE HANDLER heap_tableam_handler;
SET default_tablespace = annex;
SET default_table_access_method = other_heap;
CREATE TABLE placed (id int);
CREATE INDEX CONCURRENTLY ON placed (id);
RESET ALL;
CREATE TABLE unplaced (id int PRIMARY KEY);
SET client_encoding = LATIN1;
SQL
sql($source, qq{SET client_encoding = LATIN1; CREATE TABLE caf\xe9 (cr\xe8me text DEFAULT '\xfc')});
same_ok($source, $target, 'default tablespace, access method and client encoding');

sql($source, <<'SQL');
ALTER SEQUENCE IF EXISTS absent RESTART;
CREATE SEQUENCE counter;
SELECT setval('counter', 500);
ALTER SEQUENCE counter MINVALUE 400 START 400;
CREATE ROLE heir;
REASSIGN OWNED BY clerk TO heir;
DROP OWNED BY clerk;
DROP OWNED BY chief;
DROP ROLE clerk, chief;
SQL
same_ok($source, $target, 'new sequence bounds, REASSIGN OWNED and DROP OWNED');

done_testing();
