-- Generated rule sets survive text -> tables -> text, decide alike in any order of their clauses,
-- and when mutated are accepted or refused with a line, but never crash.
SET client_min_messages = error;
CREATE EXTENSION ddlgate;
CREATE SCHEMA generated;
SET search_path = generated;
SELECT FROM setseed(0.25), ddlgate.add_extract('ext', '');
INSERT INTO ddlgate.process VALUES ('rep', 'r');

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE FUNCTION maybe(part text) RETURNS text LANGUAGE sql
RETURN CASE WHEN random() < 0.3 THEN ' ' || part ELSE '' END;

CREATE FUNCTION a_name() RETURNS text LANGUAGE sql
RETURN pick('a', 'B', '*', '"A b"', '?', '''A''') || '.' ||
       pick('*', 't*', '*1', 'T?', '"T""1"', '"x.y"', 't\*', 'comment', '"--;&"', 'password');

CREATE FUNCTION a_string() RETURNS text LANGUAGE sql
RETURN quote_literal(pick('t1', 'Drop', 'note', 'it''s', 'table t', '-- ; & "a b"'));

CREATE FUNCTION a_clause(action text) RETURNS text LANGUAGE sql
RETURN action || ' ' || pick('MAPPED', 'unmapped', 'Other', 'ALL', 'OBJNAME *', 'OPTYPE COMMENT OBJNAME t1') ||
       maybe(pick('OBJTYPE table', 'OBJTYPE ''User''', 'OBJTYPE (''INDEX'', "view")')) ||
       maybe(pick('INSTR', 'INSTRWORDS', 'INSTRCOMMENTS', 'INSTRCOMMENTSWORDS') || ' ' || a_string());

CREATE FUNCTION a_narrow_clause(action text) RETURNS text LANGUAGE sql
RETURN action || ' OBJNAME ' || a_name() || maybe(pick('OPTYPE drop', 'OPTYPE (RENAME, CREATE)')) ||
       CASE WHEN action ILIKE 'include' THEN maybe('SOURCECATALOG db') || maybe('EVENTACTIONS (SUSPEND, LOG)') ELSE '' END;

CREATE FUNCTION a_term() RETURNS text LANGUAGE sql
RETURN pick('@GETENV ("GGHEADER", "OPTYPE")', '@IF (a > 1 AND b = @NULL, ''x'', @STRCAT (a, "B"))',
            '@CASE (a, 1, @DATENOW (), @COLSTAT (NULL))', '@COMPUTE ((a + 1) * -2.5)');

CREATE FUNCTION a_row_parameter(process text) RETURNS text LANGUAGE sql
RETURN CASE
    WHEN random() < 0.2 THEN E'MACRO #m PARAMS (#a)\nBEGIN\nSCHEMAEXCLUDE #a -- c\nEND;\n#m (b)'
    WHEN process = 'ext' THEN pick('TABLE x.' || pick('t1', 'u*') || ', TOKENS (tk-1 = ' || a_term() || ')' ||
                                       maybe('FILTER (ON UPDATE, a <> 0)') || maybe('EVENTACTIONS (STOP)') || ';',
                                   'TRANLOGOPTIONS EXCLUDEUSER "Joe"', 'AUTOCDR',
                                   'TABLE y.*, GETBEFORECOLS (ON UPDATE KEYINCLUDING (a, "B"), ON DELETE KEY);')
    ELSE pick('MAP ' || a_name() || ', TARGET h.*, INSERTALLRECORDS, COLMAP (t = @TOKEN (''tk-1''), u = ' || a_term() || ')' ||
                  maybe('REPERROR (1, TRANSDISCARD)') || maybe('WHERE (a = @PRESENT)') || ';',
              'MAP a.*, TARGET *.*, MAPEXCEPTION (TARGET e.e, INSERTALLRECORDS, COLMAP (e = ' || a_term() || '));',
              'MAP y.*, TARGET *.*, COMPARECOLS (ON DELETE ALLEXCLUDING (a)), RESOLVECONFLICT (UPDATEROWEXISTS, ' ||
                  '(sums, USEDELTA, COLS (a)), (DEFAULT, USEMAXEQ ("B")));', 'AUTOCDR',
              'UPDATEDELETES', 'NOINSERTUPDATES', 'GETUPDATEBEFORES', 'OVERRIDEDUPS', 'ALLOWDUPTARGETMAP',
              'REPERROR (DEFAULT2, DISCARD)', 'DEFERAPPLYINTERVAL 2 MINS', 'DBOPTIONS NOSUPPRESSTRIGGERS')
END;

CREATE FUNCTION a_parameter(process text) RETURNS text LANGUAGE sql
RETURN CASE
    WHEN random() < 0.4 THEN a_row_parameter(process)
    WHEN random() < 0.2 THEN pick('IGNOREDELETES', 'GetDeletes', 'SCHEMAEXCLUDE b', 'EXTTRAIL ./a/b',
                                  'DDLOPTIONS REPORT, NOREPORT', 'USERID u, PASSWORD p',
                                  'DDLSUBST ''note'' WITH ' || a_string() || ' ' || a_clause('INCLUDE'))
    WHEN process = 'ext' THEN pick('TABLE ' || a_name() || maybe('KEYCOLS (a, "B")') || maybe('COLSEXCEPT (password)') || ';',
                                   'TABLE ' || a_name() || ';', 'SEQUENCE ' || a_name() || ';',
                                   'TABLEEXCLUDE ' || a_name(), 'TRANLOGOPTIONS EXCLUDETAG 0a BUFSIZE 1')
    ELSE pick('MAP ' || a_name() || ', TARGET ' || pick('*.*', 'c.x_*') ||
                  maybe('COLMAP (USEDEFAULTS, a = "1", b = ' || a_string() || ')') || ';',
              'MAP ' || a_name() || ' TARGET *.*;', 'MAPEXCLUDE ' || a_name(),
              'DDLERROR ' || pick('942', 'DEFAULT', '42P07', 'undefined_column') || ' IGNORE' ||
                  maybe('RETRYOP MAXRETRIES 2') || maybe(a_clause('INCLUDE')),
              'REPERROR (1403, DISCARD)', 'DDLOPTIONS MAPSESSIONSCHEMA a TARGET "B"')
END;

CREATE TABLE rule_set AS
SELECT n, process,
       ARRAY[a_clause('INCLUDE'), a_clause('include'), a_narrow_clause('INCLUDE'),
             a_clause('EXCLUDE'), a_narrow_clause('Exclude')] AS clauses,
       array_to_string(ARRAY(SELECT a_parameter(process) FROM generate_series(0, n % 7)), E'\n') AS others
FROM generate_series(1, 60) AS n, unnest(ARRAY['ext', 'rep']) AS process;

CREATE FUNCTION params(clauses text[], others text) RETURNS text LANGUAGE sql
RETURN (SELECT 'DDL ' || string_agg(clause, pick(' ', E' &\n', E'\n', ', ') ORDER BY random())
        FROM unnest(clauses) AS clause) || E'\n' || others;

CREATE FUNCTION stored(process text, params text) RETURNS text LANGUAGE sql AS $$
    SELECT ddlgate.set_params(process, params);
    SELECT ddlgate.get_params(process)
$$;

CREATE FUNCTION decisions(process text, params text) RETURNS text[] LANGUAGE sql AS $$
    SELECT ddlgate.set_params(process, params);
    SELECT array_agg(concat_ws(' ', included, scope, final_statement))
    FROM ddlgate.explain_ddl(process, $ddl$
        CREATE TABLE a.t1 (); /* note */ CREATE TABLE b."T""1" (); DROP TABLE a.t2, "A b"."x.y";
        CREATE INDEX t1 ON a.password (x); ALTER VIEW b.v RENAME x TO y; CREATE ROLE t1;
        COMMENT ON TABLE a.t1 IS 'it''s'; CREATE SCHEMA a$ddl$)
$$;

CREATE TABLE outcome AS
SELECT stored(process, canonical) = canonical AS text_survives,
       decisions(process, canonical) = decided AS rules_survive,
       decisions(process, params(clauses, others)) = decided AS order_is_free, decided
FROM rule_set, params(clauses, others) AS written,
     stored(process, written) AS canonical, decisions(process, written) AS decided;

SELECT count(*), bool_and(text_survives) AS text_survives, bool_and(rules_survive) AS rules_survive,
       bool_and(order_is_free) AS order_is_free, count(DISTINCT decided) > 40 AS decisions_vary
FROM outcome;

-- The index of names agrees with LIKE: a MAP without wildcards wins, else the first that matches.
CREATE FUNCTION word(letters text, longest int) RETURNS text LANGUAGE sql
RETURN array_to_string(ARRAY(SELECT pick(VARIADIC string_to_array(letters, NULL))
                             FROM generate_series(0, floor(random() * longest)::int)), '');
CREATE TABLE pattern AS
SELECT n, word('abc*?', 3) AS schema, word('abcabc*?', 6) AS object FROM generate_series(1, 400) AS n;
SELECT FROM ddlgate.set_params('rep', (
    SELECT string_agg(format('MAP %s.%s, TARGET m%s.*;', schema, object, n), '' ORDER BY n) FROM pattern));
SELECT bool_and(objname = coalesce('m' || winner, sample.schema) || '.' || sample.object) AS agrees,
       count(DISTINCT winner) > 20 AS winners_vary
FROM (SELECT word('abc', 3) AS schema, word('abc', 6) AS object FROM generate_series(1, 300)) AS sample,
     ddlgate.explain_ddl('rep', format('DROP TABLE %s.%s', schema, object)),
     LATERAL (SELECT (SELECT n FROM pattern AS p
                      WHERE sample.schema LIKE translate(p.schema, '*?', '%_')
                        AND sample.object LIKE translate(p.object, '*?', '%_')
                      ORDER BY p.schema || p.object ~ '[*?]', n LIMIT 1)) AS oracle (winner);

-- Cut a piece out, and put in a delimiter, a keyword or a piece from elsewhere.
CREATE FUNCTION mutate(params text) RETURNS text LANGUAGE sql
RETURN overlay(params PLACING
               pick('', ' ', 'x', '*', '"', '''', '(', ')', ';', '&', '.', '=', '--', '\', '@', '#', ',', E'\n', E'\r',
                    ' TARGET ', E'\nEXCLUDE ', ' PASSWORD ', substr(params, (random() * length(params))::int, 12))
               FROM 1 + floor(random() * length(params))::int FOR floor(random() ^ 3 * 20)::int);

CREATE FUNCTION fate(process text, params text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    canonical text;
BEGIN
    canonical := stored(process, params);
    RETURN CASE WHEN stored(process, canonical) = canonical THEN 'accepted' ELSE params END;
EXCEPTION WHEN syntax_error OR feature_not_supported OR program_limit_exceeded THEN
    RETURN CASE WHEN canonical IS NULL AND SQLERRM ~ '^line \d+[:,] ' THEN 'refused'
                ELSE SQLERRM || ' in ' || params END;
END $$;

SELECT fate, count(*) > 40 AS often
FROM rule_set, generate_series(1, 10) AS round,
     fate(process, CASE WHEN round % 4 > 0 THEN mutate(params(clauses, others))
                        ELSE mutate(mutate(params(clauses, others))) END)
GROUP BY fate ORDER BY fate;

RESET search_path;
DROP EXTENSION ddlgate;
DROP SCHEMA generated CASCADE;
