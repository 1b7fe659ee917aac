# Triggers and event triggers that fire on the target get what they would get anywhere.
use strict;
use warnings;

use DdlGate;
use DdlGate::Pair;
use Test::More;

my $pair = DdlGate::Pair->new(extract => "DDL INCLUDE MAPPED\nTABLE public.*;");

$pair->source(<<'SQL');
CREATE TABLE t (id int PRIMARY KEY, body text);
CREATE TABLE scratch (id int);
CREATE TABLE p (id int) PARTITION BY RANGE (id);
CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (10);
SQL
$pair->rows('SELECT');
$pair->target(<<'SQL');
CREATE TABLE log (n serial, entry text);
CREATE FUNCTION definer() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
AS 'BEGIN INSERT INTO log (entry) VALUES (TG_NAME); RETURN coalesce(NEW, OLD); END';
CREATE FUNCTION setter() RETURNS trigger LANGUAGE plpgsql SET work_mem = '9MB'
AS $$BEGIN INSERT INTO log (entry) VALUES (TG_NAME || current_setting('work_mem')); RETURN NEW; END$$;
CREATE TRIGGER before BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION definer();
CREATE TRIGGER after AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW
	WHEN (random() >= 0) EXECUTE FUNCTION setter();
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED
	FOR EACH ROW EXECUTE FUNCTION definer();
ALTER TABLE t ENABLE ALWAYS TRIGGER before, ENABLE REPLICA TRIGGER after, ENABLE ALWAYS TRIGGER late;
SQL
$pair->source(<<'SQL');
INSERT INTO t SELECT n, repeat('x', n) FROM generate_series(1, 300) n;
UPDATE t SET body = body || 'y';
DELETE FROM t WHERE id > 100;
SQL
$pair->target_is(
	'SELECT entry, count(*) FROM log GROUP BY 1 ORDER BY 1',
	'after9MB|800 before|800 late|300',
	'functions that are SECURITY DEFINER or have a SET clause fire for each row');

$pair->target(<<'SQL');
TRUNCATE log;
ALTER TABLE t DISABLE TRIGGER before, DISABLE TRIGGER after;
CREATE FUNCTION compare() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF TG_OP <> 'INSERT' THEN INSERT INTO log (entry) SELECT 'old' || id FROM gone; END IF;
	IF TG_OP <> 'DELETE' THEN INSERT INTO log (entry) SELECT 'new' || id FROM fresh; END IF;
	RETURN NULL;
END $$;
CREATE TRIGGER i AFTER INSERT ON t REFERENCING NEW TABLE fresh FOR EACH ROW EXECUTE FUNCTION compare();
CREATE TRIGGER u AFTER UPDATE ON t REFERENCING OLD TABLE gone NEW TABLE fresh
	FOR EACH ROW EXECUTE FUNCTION compare();
CREATE TRIGGER d AFTER DELETE ON t REFERENCING OLD TABLE gone FOR EACH ROW EXECUTE FUNCTION compare();
ALTER TABLE t ENABLE ALWAYS TRIGGER i, ENABLE ALWAYS TRIGGER u, ENABLE ALWAYS TRIGGER d;
SQL
$pair->source(<<'SQL');
INSERT INTO t VALUES (501), (502);
UPDATE t SET id = 503 WHERE id = 501;
DELETE FROM t WHERE id = 502;
SQL
$pair->target_is(
	'SELECT entry FROM log ORDER BY n',
	'new501 new502 late late old501 new503 old502',
	'a transition table holds the row in hand');

$pair->target(<<'SQL');
CREATE OR REPLACE FUNCTION compare() RETURNS trigger LANGUAGE plpgsql
AS 'BEGIN TRUNCATE scratch; RETURN NULL; END';
SQL
$pair->source('BEGIN; INSERT INTO scratch VALUES (1); DELETE FROM t WHERE id = 1; INSERT INTO scratch VALUES (2); COMMIT');
$pair->target_is('TABLE scratch', '2', 'a trigger can truncate a table that earlier rows went to');

$pair->target(<<'SQL');
TRUNCATE log;
CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO public.log (entry) SELECT replace(tg_tag, ' ', '-');
	PERFORM set_config('role', 'postgres', true);
	INSERT INTO public.log (entry) VALUES ('free');
EXCEPTION WHEN insufficient_privilege THEN
	INSERT INTO public.log (entry) SELECT replace(tg_tag, ' ', '-') || ':held';
END $$;
CREATE EVENT TRIGGER watch ON ddl_command_end EXECUTE FUNCTION watch();
ALTER EVENT TRIGGER watch ENABLE REPLICA;
SQL
$pair->source(<<'SQL');
CREATE INDEX CONCURRENTLY by_body ON t (body);
DROP INDEX CONCURRENTLY by_body;
ALTER TABLE p DETACH PARTITION p0 CONCURRENTLY;
SQL
$pair->target_is(
	'SELECT entry FROM log ORDER BY n',
	'CREATE-INDEX:held DROP-INDEX:held ALTER-TABLE:held',
	'an event trigger runs SQL after a command that commits on its own, and cannot leave the role');

done_testing;
