/*
 * omissions.c
 *		What the source has and pg_dump's script would not make.
 *
 * The queries read the catalogs as tables, so they see the snapshot and need nothing of ddlgate.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "ddl/clauses.h"
#include "ddl/tokens.h"
#include "sync/schema/omissions.h"
#include "sync/schema/script.h"
#include "wire/record.h"

#define CREATE_DOMAIN "CREATE DOMAIN "

/* A new domain copies its base type's default, which that may have got later. */
#define DOMAINS_QUERY                                                                              \
	"SELECT nspname, d.typname AS name FROM pg_type d JOIN pg_type b ON b.oid = d.typbasetype"     \
	" JOIN pg_namespace n ON n.oid = d.typnamespace WHERE d.typdefault IS NULL"                    \
	" AND d.typdefaultbin IS NULL AND (b.typdefault IS NOT NULL OR b.typdefaultbin IS NOT NULL)"

/* pg_dump writes DEFAULT NULL where a child lacks its parent's default.  That hides a domain's. */
#define COLUMNS_QUERY                                                                              \
	"SELECT nspname, relname AS name,"                                                             \
	" string_agg(DISTINCT 'ALTER ' || quote_ident(a.attname) || ' DROP DEFAULT', ', ') AS actions" \
	" FROM pg_inherits JOIN pg_attribute p ON p.attrelid = inhparent AND p.atthasdef"              \
	" JOIN pg_attribute a ON a.attrelid = inhrelid AND a.attname = p.attname AND NOT a.atthasdef"  \
	" JOIN pg_class c ON c.oid = inhrelid JOIN pg_namespace n ON n.oid = relnamespace GROUP BY 1, 2"

/* What a parent drops while a concurrent detach is pending stays in the partition, as inherited. */
#define TABLES_QUERY                                                                               \
	"SELECT nspname, relname AS name, kind, part FROM ("                                           \
	" SELECT attrelid, 'column', attname FROM pg_attribute a"                                      \
	" WHERE NOT attislocal AND NOT attisdropped AND NOT EXISTS (SELECT FROM pg_inherits"           \
	"  JOIN pg_attribute p ON p.attrelid = inhparent"                                              \
	"  WHERE inhrelid = a.attrelid AND p.attname = a.attname) UNION ALL"                           \
	" SELECT conrelid, 'constraint', conname FROM pg_constraint k"                                 \
	" WHERE NOT conislocal AND contype = 'c' AND NOT EXISTS (SELECT FROM pg_inherits"              \
	"  JOIN pg_constraint p ON p.conrelid = inhparent"                                             \
	"  WHERE inhrelid = k.conrelid AND p.conname = k.conname)) orphan (relid, kind, part)"         \
	" JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace"                \
	" WHERE NOT relispartition ORDER BY kind"

/* pg_dump does not say which of several unique indexes a foreign key refers to. */
#define KEYS_QUERY                                                                                 \
	"SELECT nspname, c.relname AS name, conname, i.relname AS index FROM pg_constraint"            \
	" JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace n ON n.oid = c.relnamespace"           \
	" JOIN pg_class i ON i.oid = conindid WHERE contype = 'f' AND conparentid = 0 AND EXISTS"      \
	" (SELECT FROM pg_index WHERE indrelid = confrelid AND indisunique AND indexrelid <> conindid" \
	"  AND indkey::int2[] @> confkey)"

#define STATISTICS_QUERY                                                                           \
	"SELECT string_agg(concat(pg_get_statisticsobjdef(s.oid), ';',"                                \
	"  'ALTER STATISTICS ', name, ' OWNER TO ', stxowner::regrole, ';',"                           \
	"  'ALTER STATISTICS ' || name || ' SET STATISTICS ' || nullif(stxstattarget, -1) || ';',"     \
	"  'COMMENT ON STATISTICS ' || name || ' IS '"                                                 \
	"  || quote_literal(obj_description(s.oid, 'pg_statistic_ext')) || ';'), '' ORDER BY name)"    \
	" FROM pg_statistic_ext s JOIN pg_namespace own ON own.oid = stxnamespace"                     \
	" JOIN pg_class c ON c.oid = stxrelid JOIN pg_namespace n ON n.oid = relnamespace,"            \
	" concat(quote_ident(own.nspname), '.', quote_ident(stxname)) name"                            \
	" WHERE (n.nspname, relname) IN (VALUES %s)"

static const QueryRow *
find_row(List *rows, const char *schema, const char *name)
{
	foreach_ptr (const QueryRow, row, rows)
		if (same_name(column_text(row, "name"), name) &&
			same_name(column_text(row, "nspname"), schema))
			return row;
	return NULL;
}

static const RangeVar *
created_table(const Node *tree)
{
	return tree && (IsA(tree, CreateStmt) || IsA(tree, CreateForeignTableStmt))
			   ? ((const CreateStmt *) tree)->relation
			   : NULL;
}

/* NULL unless the statement creates one of the domains. */
static ScriptStatement *
drop_domain_default(List *domains, const ScriptStatement *statement)
{
	const Node *tree = strncmp(statement->text, CREATE_DOMAIN, strlen(CREATE_DOMAIN)) == 0
						   ? ddl_try_parse(statement->text)
						   : NULL;
	List *name = tree ? ((const CreateDomainStmt *) tree)->domainname : NIL;

	if (name == NIL || !find_row(domains, strVal(linitial(name)), strVal(llast(name))))
		return NULL;
	return script_statement(
		psprintf("ALTER DOMAIN %s DROP DEFAULT",
				 quote_qualified_identifier(strVal(linitial(name)), strVal(llast(name)))));
}

/* NULL unless the statement gives one of the tables such a default. */
static ScriptStatement *
drop_column_defaults(List *tables, const ScriptStatement *statement)
{
	const Node *tree = tables != NIL && strstr(statement->text, "DEFAULT NULL")
						   ? ddl_try_parse(statement->text)
						   : NULL;
	const RangeVar *table = tree && IsA(tree, AlterTableStmt)
								? ((const AlterTableStmt *) tree)->relation
								: created_table(tree);
	const QueryRow *row = table ? find_row(tables, table->schemaname, table->relname) : NULL;

	if (row == NULL)
		return NULL;
	return script_statement(psprintf("ALTER TABLE ONLY %s %s",
									 quote_qualified_identifier(table->schemaname, table->relname),
									 column_text(row, "actions")));
}

List *
omissions_mend_defaults(Source *source, List *statements)
{
	List *domains = source_query(source, DOMAINS_QUERY);
	List *tables = source_query(source, COLUMNS_QUERY);
	ScriptStatement *due = NULL;
	List *mended = NIL;

	if (domains == NIL && tables == NIL)
		return statements;
	foreach_ptr (ScriptStatement, statement, statements)
	{
		if (!statement->owns_previous)
		{
			if (due)
				mended = lappend(mended, due);
			due = drop_domain_default(domains, statement);
			if (due == NULL)
				due = drop_column_defaults(tables, statement);
		}
		mended = lappend(mended, statement);
	}
	return due ? lappend(mended, due) : mended;
}

char *
omissions_statistics(Source *source, List *names)
{
	StringInfo tables = makeStringInfo();
	const char *script;

	foreach_ptr (const QualifiedName, name, names)
		appendStringInfo(tables, "%s(%s, %s)", tables->len ? ", " : "",
						 quote_literal_cstr(name->schema), quote_literal_cstr(name->name));
	script = single_value(source_query(source, psprintf(STATISTICS_QUERY, tables->data)));
	return pstrdup(script ? script : "");
}

List *
omissions_find_tables(Source *source)
{
	return source_query(source, TABLES_QUERY);
}

void
omissions_refuse(List *tables, const Node *tree)
{
	const RangeVar *table = created_table(tree);
	const QueryRow *row = table ? find_row(tables, table->schemaname, table->relname) : NULL;

	if (row)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("pg_dump leaves out %s \"%s\" of table %s, which the source marks as "
					   "inherited although no parent has it",
					   column_text(row, "kind"), column_text(row, "part"),
					   quote_qualified_identifier(table->schemaname, table->relname)),
				errdetail("The server leaves it so if the parent dropped it while a concurrent "
						  "detach was pending."),
				errhint("On the source, replace the table with a copy made by CREATE TABLE ... "
						"(LIKE ... INCLUDING ALL), or exclude it from the extract."));
}

List *
omissions_find_keys(Source *source)
{
	return source_query(source, KEYS_QUERY);
}

List *
omissions_key_index(List *keys, const Source *source, const Node *tree)
{
	const AlterTableCmd *add = keys != NIL && tree ? ddl_subcommand(tree, AT_AddConstraint) : NULL;
	const RangeVar *table = add ? ((const AlterTableStmt *) tree)->relation : NULL;

	foreach_ptr (const QueryRow, row, add ? keys : NIL)
	{
		SourceTable *name;
		KeyIndex *tie;

		if (!same_name(column_text(row, "conname"), castNode(Constraint, add->def)->conname) ||
			!find_row(list_make1(unconstify(QueryRow *, row)), table->schemaname, table->relname))
			continue;
		name = palloc(sizeof(SourceTable));
		*name =
			(SourceTable){source->database, {pstrdup(table->schemaname), pstrdup(table->relname)}};
		tie = palloc(sizeof(KeyIndex));
		*tie = (KeyIndex){.table = name,
						  .key = pstrdup(column_text(row, "conname")),
						  .index = pstrdup(column_text(row, "index"))};
		return list_make1(tie);
	}
	return NIL;
}
