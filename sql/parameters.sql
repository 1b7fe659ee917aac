-- The parameter language: what is obeyed, ignored and refused, and the text that comes back.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE EXTENSION ddlgate;
SELECT ddlgate.add_extract('ext', '');
-- A replicat's rules need no source.
INSERT INTO ddlgate.process VALUES ('rep', 'r');

CREATE FUNCTION canonical(process text, params text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    first text;
BEGIN
    PERFORM ddlgate.set_params(process, params);
    first := ddlgate.get_params(process);
    PERFORM ddlgate.set_params(process, first);
    ASSERT ddlgate.get_params(process) = first, 'the text does not read back';
    RETURN first;
END $$;

CREATE FUNCTION refusal(process text, params text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    PERFORM ddlgate.set_params(process, params);
    RETURN 'ACCEPTED: ' || params;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN SQLERRM || coalesce(E'\n    ' || nullif(hint, ''), '');
END $$;

-- An extract's file
SELECT canonical('ext', $$
Extract xlab
COMMENT it's only a comment; nothing here counts
UserIdAlias lab DOMAIN map
SETENV (LANG = "it's)
TranLogOptions IntegratedParams (parallelism 2), ExcludeTag a7, BufSize 4096, ExcludeTag +
DDL Include Mapped ObjName Lab.T* OpType (drop, Alter)  -- parts come in any order
    Include Other ObjType user
    exclude &
        objtype 'snapshot' instrwords 'a "b c"' InstrComments 'it''s'
DDLOptions AddTranData RetryOp MaxRetries 2, Report, RemoveComments
DDLOptions NoReplicatePassword Password AES192 EncryptKey Key1
DDLError RestartSkip 2
Table "Lab"."Run ""*""", KeyCols (ID, "No"),
      GetBeforeCols (ON UPDATE ALL)
      ColsExcept (pin);
IgnoreDeletes
Table "LAB.*"; Table 'Lab'.'X'; Table lab.what\?;
Sequence lab.*;
TableExclude *.tmp_*
SchemaExclude "Old*"
$$);

-- A replicat's
SELECT canonical('rep', $$
REPLICAT rep
BATCHSQL
DDL
ddl include all
DBOPTIONS DEFERREFCONST, SETTAG 0x1f
DDLOPTIONS MAPSCHEMAS
DDLOPTIONS MAPSESSIONSCHEMA a, TARGET "B", _USEOWNERFORSESSION, USEPASSWORDVERIFIERLEVEL 11
DDLOPTIONS DEFAULTUSERPASSWORDALIAS Starter
DDLSUBST 'a -- b' WITH '' INCLUDE OBJTYPE 'table'
EXCLUDE OBJNAME """j.doe"""
DDLERROR ORA-00942, IGNORE INCLUDE OPTYPE DROP
DDLERROR Duplicate_Table DISCARD RETRYOP RETRYDELAY 3 MAXRETRIES 2
DDLERROR 42p01 ABEND IGNOREMISSINGOBJECTS
REPERROR (-1, RETRYOP)
REPERROR DEFAULT, DISCARD
NOTARGETDDLNOTIFY
GROUPTRANSOPS 50
HANDLECOLLISIONS
MAP a.t_* TARGET dr_*.old_*, THREAD (2), NOHANDLECOLLISIONS, COLMAP (USEDEFAULTS,
comment = "Note", site = 'x; -- y', n = -1.5);
MAPEXCLUDE a.t_old;
$$);

-- However it was saved, it reads the same.
\set clean 'E''DDL INCLUDE MAPPED &\\nEXCLUDE OBJNAME a.b\\nTABLE a.*;\\n'''
SELECT what, canonical('ext', params) = canonical('ext', :clean)
FROM (VALUES
    ('CRLF', replace(:clean, E'\n', E'\r\n')),
    ('CR', replace(:clean, E'\n', E'\r')),
    ('tabs', replace(:clean, ' ', E'\t')),
    ('lower case', lower(:clean)),
    ('upper case', upper(:clean)),
    ('blank lines', replace(:clean, E'\n', E' \t\n\n')),
    ('comments', replace(:clean, E'\n', E' -- it''s\nCOMMENT a; b\n')),
    ('no ampersand', replace(:clean, '&', '')),
    ('one line', 'DDL INCLUDE MAPPED, EXCLUDE OBJNAME a.b; TABLE a.*;')) AS v (what, params);

-- What is accepted but has no effect says so.
SELECT ddlgate.set_params('ext', $$TABLE elsewhere.a.*;
SOURCECATALOG elsewhere
DDL INCLUDE ALL EXCLUDE ALL EXCLUDE OPTYPE TRUNCATE INSTR 'x'
TABLE contrib_*.a.t;
TABLE contrib_*.a.t, COLSEXCEPT (pin);
IGNOREINSERTS$$);

-- Refused, with the line and the word
SET client_min_messages = warning;
SELECT ddlgate.set_params('ext', 'TABLE kept.*;');
SELECT refusal('ext', params) FROM unnest(ARRAY[
    E'\r\n\r\nTABEL a.*;',
    E'TABLE a.*\nTABLE b.*;',
    E'TABLE a.*\n\n',
    'TABLE orders;',
    'TABLE a.b.c.d;',
    'TABLE a.b@c;',
    E'TABLE a."b;\n-- and no closing quote',
    'TABLE a.' || repeat('x', 64) || ';',
    'TABLE ddlgate.*;',
    'TABLE a.t, SQLPREDICATE ''x = 1'';',
    'TABLE a.t, KEYCOLS (id;',
    'TABLE a.t, KEYCOLS (id) COLSEXCEPT (id);',
    'TABLE a.t, COLMAP ();',
    'MAP a.*, TARGET b.*;',
    'REPLICAT ext',
    E'DDL INCLUDE MAPPED\nDDL INCLUDE OTHER',
    E'\nDDL EXCLUDE OBJNAME a.b',
    E'DDL INCLUDE MAPED',
    E'DDL INCLUDE MAPPED\nOBJTYPE ''TABLE''',
    E'DDL INCLUDE ALL\n  EXCLUDE OBJTYPE ''TRIGER''',
    'DDL INCLUDE OPTYPE (CREATE, INSERT)',
    'DDL INCLUDE MAPPED OTHER',
    'DDL INCLUDE OBJNAME',
    'DDL INCLUDE INSTR drop',
    'DDL INCLUDE INSTRWORDS '' ''',
    'DDL INCLUDE ALL EVENTACTIONS (SHELL ''ls'')',
    E'DDL INCLUDE ALL\nEXTTRAIL x\nEXCLUDE OTHER',
    E'DDL INCLUDE ALL\nINCLUDE more/rules.inc',
    'EXTTRAIL x TABLE a.*;',
    E'EXTTRAIL x &\nDDL',
    'DDLSUBST '''' WITH ''x''',
    'DDLOPTIONS REPROT',
    'DDLOPTIONS NOTAG',
    'DDLOPTIONS PASSWORD BLOWFISH ENCRYPTKEY k',
    'TRANLOGOPTIONS DBLOGREADER EXCLUDEUSERID 7',
    'TRANLOGOPTIONS EXCLUDETAG xyz',
    'OBEY more.oby',
    '#login()',
    'DDL INCLUDE INSTR ''' || repeat('x', 8000) || '''',
    repeat(' ', 4 * 1024 * 1024 + 1)]) AS params;
SELECT refusal('rep', params) FROM unnest(ARRAY[
    'MAP a.*;',
    'MAP a.*, TARGET b.t?;',
    E'MAP a.t, TARGET b.t,\nCOLMAP (USEDEFAULTS,\nat = @DATENOW (1));',
    'MAP a.t, TARGET b.t, COLMAP (x = y + 1);',
    'DDLOPTIONS MAPSCHEMAS',
    'DDLOPTIONS MAPSESSIONSCHEMA a* TARGET b',
    'DDLOPTIONS USEPASSWORDVERIFIERLEVEL 12',
    'DEFERAPPLYINTERVAL 8 DAYS',
    'DDLERROR duplicate_tabel IGNORE',
    'DDLERROR 14074 IGNORE',
    'DDLERROR DEFAULT IGNOR',
    'DDLERROR DEFAULT EXCEPTION',
    'GROUPTRANSOPS 99999999999']) AS params;
SELECT ddlgate.get_params('ext');

-- No message shows a password, or a piece of one.
SELECT refusal('rep', params) FROM unnest(ARRAY[
    'USERID u, PASSWORD hunter;two',
    E'USERID u, PASSWORD\nhunter2',
    E'USERID u,\nPASSWORD hunter2',
    'DDLOPTIONS DEFAULTUSERPASSWORD hunter two',
    'DDLOPTIONS DEFAULTUSERPASSWORD "hunter2']) AS params;
SELECT canonical('rep', $$USERID u, PASSWORD hun'ter--2)
DDLOPTIONS DEFAULTUSERPASSWORD hunter2$$) ~ '^DDLOPTIONS DEFAULTUSERPASSWORD [0-9A-F]+ AES256 ENCRYPTKEY DEFAULT\n$';
SELECT canonical('rep', 'DDLOPTIONS DEFAULTUSERPASSWORD hunter2 AES128 ENCRYPTKEY k');

-- Condition names come from the server, and those of later versions are valid on all.
SELECT canonical('rep', $$REPERROR Invalid_XML_Content ABEND; REPERROR transaction_timeout ABEND
REPERROR file_name_too_long ABEND; REPERROR invalid_argument_for_xquery ABEND$$);
SELECT refusal('rep', 'REPERROR admin_shutdown IGNORE');

-- A repeated column is found in the longest list.
SELECT refusal('rep', format('MAP a.t, TARGET a.t, %s (%s, %s);', option, list, again))
FROM (SELECT string_agg('c' || n, ', '), string_agg(format('c%s = 1', n), ', ')
      FROM generate_series(1, 1599) n) AS lists (names, pairs),
     LATERAL (VALUES ('KEYCOLS', names, 'c7'), ('COLMAP', pairs, 'c9 = 2')) AS v (option, list, again);

-- Any character survives being stored.
SELECT canonical('rep', params) = params FROM (VALUES (E'DDLSUBST ''\\u0000"\t\x01é'' WITH ''\\''\n')) v (params);

-- The compiled rules keep none of the parser's working memory.
SELECT ddlgate.set_params('ext', 'DDL' || string_agg(format(' INCLUDE OPTYPE DROP OBJNAME a.t%s', n), '')
                                 || E'\n' || string_agg(format('TABLE a.t%s;', n), ''))
FROM generate_series(1, 5000) n;
SELECT max(used_bytes) / 10000 BETWEEN 100 AND 400 AS bytes_for_a_rule
FROM pg_backend_memory_contexts WHERE name = 'ddlgate rule set';

DROP FUNCTION canonical, refusal;
DROP EXTENSION ddlgate;
