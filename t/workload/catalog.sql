-- What the workload's statements can choose from. It locks none of the objects.
-- Columns: class, schema, name, id, owner, link, detail, flags. A built-in type's id is its name.
PREPARE catalog AS
WITH schemas AS (SELECT oid, nspname::text FROM pg_namespace WHERE nspname ~ '^s[0-9]'),
relations AS (
  SELECT c.oid, nspname, relname, relkind, reltype, relpersistence, relispartition, relpartbound
  FROM pg_class c JOIN schemas s ON s.oid = relnamespace),
by_enum AS (
  SELECT partrelid FROM pg_partitioned_table
  WHERE partstrat = 'h' AND partclass[0] IN (SELECT oid FROM pg_opclass WHERE opcname = 'enum_ops'))
SELECT 'schema', '', nspname, oid::text, '', '', '', '' FROM schemas
UNION ALL
-- Which rows a partition by the hash of an enum holds depends on OIDs, so it is a class apart.
SELECT CASE WHEN inhparent IN (TABLE by_enum) THEN 'enum_partition' WHEN relkind = 'v' THEN 'view'
            WHEN relkind = 'S' THEN 'sequence' ELSE 'table' END,
       nspname, relname, r.oid::text, '', inhparent::text, pg_get_expr(relpartbound, 0),
       concat_ws(' ',
         CASE WHEN relkind = 'p' THEN 'partitioned' ELSE 'leaf' END,
         CASE WHEN r.oid IN (TABLE by_enum) THEN 'by_enum' WHEN partstrat = 'h' THEN 'hash'
              WHEN partstrat = 'l' THEN 'list' WHEN partstrat = 'r' THEN 'range' END,
         CASE WHEN relispartition THEN 'partition' WHEN inhparent > 0 THEN 'child' ELSE 'top' END,
         CASE WHEN relkind = 'r' AND inhparent IS NULL THEN 'plain' END,
         CASE WHEN relpersistence = 'u' THEN 'unlogged' END,
         CASE WHEN inhdetachpending THEN 'pending' END,
         (SELECT 'keyed' FROM pg_index WHERE indrelid = r.oid AND indisprimary),
         (SELECT 'detaching' FROM pg_inherits WHERE inhparent = r.oid AND inhdetachpending LIMIT 1))
FROM relations r LEFT JOIN pg_inherits ON inhrelid = r.oid LEFT JOIN pg_partitioned_table ON partrelid = r.oid
WHERE relkind IN ('r', 'p', 'v', 'S')
UNION ALL
SELECT CASE relkind WHEN 'c' THEN 'attribute' ELSE 'column' END, '', attname, r.oid || '.' || attnum,
       CASE relkind WHEN 'c' THEN reltype ELSE r.oid END::text,
       CASE WHEN atttypid < 16384 THEN (SELECT typname::text FROM pg_type WHERE oid = atttypid)
            ELSE atttypid::text END,
       attnum::text,
       concat_ws(' ',
         CASE WHEN attname IN ('id', 'note', 'tag') THEN attname ELSE 'extra' END,
         CASE WHEN attgenerated <> '' THEN 'generated' WHEN attidentity <> '' THEN 'identity'
              ELSE 'writable' END,
         CASE WHEN attnotnull THEN 'required' END,
         CASE WHEN atthasdef THEN 'default' END)
FROM relations r JOIN pg_attribute ON attrelid = r.oid
WHERE relkind IN ('r', 'p', 'c') AND attnum > 0 AND NOT attisdropped
UNION ALL
SELECT 'index', nspname, relname, oid::text, indrelid::text, '', '',
       concat_ws(' ',
         CASE WHEN NOT indisvalid THEN 'invalid' END,
         CASE WHEN indisunique THEN 'unique' END,
         CASE WHEN relkind = 'i' AND NOT relispartition
                   AND oid NOT IN (SELECT conindid FROM pg_constraint) THEN 'free' END)
FROM relations JOIN pg_index ON indexrelid = oid
UNION ALL
SELECT 'constraint', '', conname, c.oid::text, greatest(conrelid, contypid)::text, '', '',
       concat_ws(' ', CASE WHEN NOT convalidated THEN 'unchecked' END,
                 CASE contype WHEN 'f' THEN 'foreign' WHEN 'n' THEN 'not_null' END)
FROM pg_constraint c JOIN schemas s ON s.oid = connamespace WHERE contype <> 't'
UNION ALL
SELECT 'trigger', '', tgname, t.oid::text, tgrelid::text, '', '', ''
FROM pg_trigger t JOIN relations r ON r.oid = tgrelid WHERE NOT tgisinternal
UNION ALL
SELECT CASE typtype WHEN 'e' THEN 'enum' WHEN 'd' THEN 'domain' WHEN 'c' THEN 'composite' ELSE 'array' END,
       nspname, typname, t.oid::text, '',
       CASE WHEN typbasetype BETWEEN 1 AND 16383 THEN (SELECT typname::text FROM pg_type WHERE oid = t.typbasetype)
            ELSE greatest(typbasetype, typelem)::text END,
       '', CASE WHEN t.oid IN (SELECT atttypid FROM pg_attribute WHERE attrelid >= 16384 AND attname = 'tag')
                THEN 'tag' END
FROM pg_type t JOIN schemas s ON s.oid = typnamespace
WHERE t.oid >= 16384 AND (typtype <> 'c' OR typrelid IN (SELECT oid FROM relations WHERE relkind = 'c'))
UNION ALL
SELECT 'label', '', enumlabel, oid::text, enumtypid::text, '', '', '' FROM pg_enum
