
-- History has a row for each object of a statement.  So that its size is linear in the statement's,
-- those rows have consecutive ids and share their texts: where history_entry has an empty text, the
-- real one is in the row of history_text that spans its id.
--
-- journal.c writes this table directly, and depends on its columns and its one index.  It has no
-- primary key, so that no publication is sent its deletes.

CREATE TABLE ddlgate.history_text (
    last_id bigint NOT NULL,
    first_id bigint NOT NULL,
    process text NOT NULL,
    statement text,
    final_statement text,
    error text
) USING heap;
CREATE INDEX ON ddlgate.history_text (last_id);
COMMENT ON TABLE ddlgate.history_text IS 'the texts that rows of ddlgate.history share';

-- With subqueries rather than a join, rows can still be deleted through the view.
CREATE OR REPLACE VIEW ddlgate.history AS
SELECT id, process, at, source_lsn, role, optype, objtype, objname, scope, outcome, rule,
       CASE WHEN statement = '' THEN coalesce((
           SELECT CASE WHEN first_id <= e.id THEN t.statement END
           FROM ddlgate.history_text t WHERE last_id >= e.id ORDER BY last_id LIMIT 1), '')
       ELSE statement END AS statement,
       CASE WHEN final_statement = '' THEN coalesce((
           SELECT CASE WHEN first_id <= e.id THEN t.final_statement END
           FROM ddlgate.history_text t WHERE last_id >= e.id ORDER BY last_id LIMIT 1), '')
       ELSE final_statement END AS final_statement,
       CASE WHEN error = '' THEN coalesce((
           SELECT CASE WHEN first_id <= e.id THEN t.error END
           FROM ddlgate.history_text t WHERE last_id >= e.id ORDER BY last_id LIMIT 1), '')
       ELSE error END AS error
FROM ddlgate.history_entry e
ORDER BY id;
