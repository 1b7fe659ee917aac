# What is in the stream, and its reader under seeded mutations: an error, and never a crash.
use strict;
use warnings;

use DdlGate;
use Test::More;

my $node = new_server('source');

sql($node, <<'SQL');
CREATE TABLE batch (n bigint, data bytea);
SELECT ddlgate.add_extract('ext', 'DDL INCLUDE ALL
	TABLE shop.secretive, COLSEXCEPT (hidden);
	TABLE shop.*;');
SELECT pg_create_logical_replication_slot('trail', 'ddlgate');
CREATE SCHEMA shop;
CREATE TABLE shop.item (id int PRIMARY KEY, name text);
BEGIN;
INSERT INTO shop.item VALUES (1, 'one'), (2, NULL);
UPDATE shop.item SET id = 3 WHERE id = 2;
DELETE FROM shop.item WHERE id = 3;
COMMIT;
ALTER TABLE shop.item ADD r float DEFAULT random();
VACUUM FULL shop.item;
CREATE MATERIALIZED VIEW shop.summary AS SELECT count(*) FROM shop.item;
TRUNCATE shop.item;
CREATE TABLE shop.secretive (id int PRIMARY KEY, hidden text);
INSERT INTO shop.secretive VALUES (1, 'not to be sent');
INSERT INTO batch VALUES (0, NULL);
DELETE FROM batch;
SELECT pg_logical_emit_message(true, 'ddlgate', 'made up');
SQL

my $peek = q{pg_logical_slot_peek_binary_changes('trail', NULL, NULL,
	'version', '%d', 'extract', 'ext', 'destination', 'nowhere')};
sql($node,
	sprintf "INSERT INTO batch SELECT n, data FROM $peek WITH ORDINALITY AS p (lsn, xid, data, n)", 2);

is( sql($node, <<~'SQL'), <<~'EXPECTED' =~ s/\n\z//r, 'a batch for each transaction that has anything');
	SELECT string_agg(kind, ' ' ORDER BY position)
	FROM batch, ddlgate.read_batch(data) WITH ORDINALITY AS m (kind, relation, detail, position)
	WHERE kind NOT IN ('begin', 'commit', 'facts', 'table gone')
	GROUP BY n ORDER BY n
	SQL
	statement
	statement
	table insert insert update delete
	statement table rewrite
	statement
	table truncate
	statement
	table insert
	EXPECTED
is(sql($node, q{SELECT count(*) FROM batch WHERE position('not to be sent' IN data) > 0}),
	0, 'a column under COLSEXCEPT does not leave the source');
is(sql($node, q{SELECT count(*) FROM batch, ddlgate.read_batch(data) WHERE kind = 'table gone'}),
	1, 'the replicat is told to forget the heap of a rewrite');
like(
	sql_error($node, sprintf "SELECT FROM $peek", 99),
	qr/stream version 99 is not supported/,
	'the plugin refuses a version that it does not know');

my $KINDS = "SELECT string_agg(kind, ' ') FROM $peek, ddlgate.read_batch(data)";
is(sql($node, sprintf $KINDS, 1), sql($node, sprintf $KINDS, 2), 'both versions hold the same messages');
is(sql($node, 'SHOW ddlgate.stream_formats'), '1-2 pending-detach unsent-rows stamps', 'the source shows its formats');

# A whole transaction with no messages, and one field with the given tag.
my $WITH_FIELD = q{SELECT kind FROM ddlgate.read_batch('\x02030101020200000003%02x01ff00')};
is(sql($node, sprintf $WITH_FIELD, 100), "begin\ncommit", 'an unknown field with an even tag is passed over');
like(sql_error($node, sprintf $WITH_FIELD, 101), qr/field 101, which needs a later release/, 'an odd one stops');

sql($node, <<'SQL');
CREATE FUNCTION outcome(data bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM FROM ddlgate.read_batch(data);
	RETURN 'read';
EXCEPTION WHEN protocol_violation OR feature_not_supported OR character_not_in_repertoire THEN
	RETURN 'refused';
END $$;

CREATE FUNCTION mutated(data bytea) RETURNS bytea LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 0 .. random() * 3 LOOP
		data := set_byte(data, floor(random() * length(data))::int,
			(ARRAY[0, 1, 127, 128, 255, floor(random() * 256)])[1 + floor(random() * 6)]::int);
	END LOOP;
	RETURN data;
END $$;
SQL
is( sql($node, <<~'SQL'), 'refused', 'a batch that is cut short anywhere is refused');
	SELECT DISTINCT outcome(substr(data, 1, cut)) FROM batch, generate_series(0, length(data) - 1) cut
	SQL
is( sql($node, <<~'SQL'), "read\nrefused", 'a mutated one is read or refused');
	SELECT setseed(0.25) \gset
	SELECT DISTINCT outcome(mutated(data)) FROM batch, generate_series(1, 3000) ORDER BY 1
	SQL

done_testing;
