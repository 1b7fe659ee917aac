/*
 * params.c
 *		Parameter text to rules, and back.
 *
 * One pass: each parameter goes to its reader, which compiles it and writes its definition.  What
 * the catalog stores is those definitions, so loading rules is this same pass.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "params/reader.h"
#include "util/subtransaction.h"

#define ROWS(name, side, field, to)                                                                \
	{                                                                                              \
		name, read_row_switch, side, .flag = offsetof(TableRules, field), .value = (to)            \
	}

#define DDL_PREFIX "DDL "
#define DEFAULT_GROUP_OPERATIONS 1000

static void read_process_name(Reader *reader, const Keyword *keyword);
static void read_duplicate_maps(Reader *reader, const Keyword *keyword);
static void read_quoting(Reader *reader, const Keyword *keyword);

static const Keyword parameters[] = {
	{"TABLE", read_table, SIDE_EXTRACT, EXTENT_SEMICOLON},
	{"MAP", read_map, SIDE_REPLICAT, EXTENT_SEMICOLON},
	{"SEQUENCE", read_sequence, SIDE_EXTRACT, EXTENT_SEMICOLON},
	{"TABLEEXCLUDE", read_exclusion, SIDE_EXTRACT},
	{"MAPEXCLUDE", read_exclusion, SIDE_REPLICAT},
	{"SCHEMAEXCLUDE", read_schema_exclusion, SIDE_BOTH},
	{"SOURCECATALOG", read_source_catalog, SIDE_BOTH},
	{"DDL", read_ddl, SIDE_BOTH, EXTENT_CLAUSES},
	{"DDLSUBST", read_ddlsubst, SIDE_BOTH, EXTENT_CLAUSES},
	{"DDLERROR", read_ddlerror, SIDE_BOTH, EXTENT_CLAUSES},
	{"REPERROR", read_reperror, SIDE_REPLICAT},
	{"DDLOPTIONS", read_options, SIDE_BOTH, .options = &ddloptions},
	{"DBOPTIONS", read_options, SIDE_BOTH, .options = &dboptions},
	{"TRANLOGOPTIONS", read_options, SIDE_EXTRACT, .options = &tranlogoptions},
	{"EXCLUDETAG", read_excludetag, SIDE_EXTRACT},
	{"APPLY_PARALLELISM", read_parallelism, SIDE_REPLICAT},
	{"GROUPTRANSOPS", read_grouptransops, SIDE_REPLICAT},
	{"TARGETDDLNOTIFY", read_option_switch, SIDE_REPLICAT,
	 .flag = offsetof(RuleOptions, target_ddl_notify), .value = true},
	{"NOTARGETDDLNOTIFY", read_option_switch, SIDE_REPLICAT,
	 .flag = offsetof(RuleOptions, target_ddl_notify), .value = false},
	ROWS("GETINSERTS", SIDE_BOTH, inserts, true),
	ROWS("IGNOREINSERTS", SIDE_BOTH, inserts, false),
	ROWS("GETUPDATES", SIDE_BOTH, updates, true),
	ROWS("IGNOREUPDATES", SIDE_BOTH, updates, false),
	ROWS("GETDELETES", SIDE_BOTH, deletes, true),
	ROWS("IGNOREDELETES", SIDE_BOTH, deletes, false),
	ROWS("GETTRUNCATES", SIDE_BOTH, truncates, true),
	ROWS("IGNORETRUNCATES", SIDE_BOTH, truncates, false),
	ROWS("GETAPPLOPS", SIDE_EXTRACT, applops, true),
	ROWS("IGNOREAPPLOPS", SIDE_EXTRACT, applops, false),
	ROWS("GETREPLICATES", SIDE_EXTRACT, replicates, true),
	ROWS("IGNOREREPLICATES", SIDE_EXTRACT, replicates, false),
	ROWS("HANDLECOLLISIONS", SIDE_REPLICAT, handle_collisions, true),
	ROWS("NOHANDLECOLLISIONS", SIDE_REPLICAT, handle_collisions, false),
	ROWS("INSERTALLRECORDS", SIDE_REPLICAT, inserts_all, true),
	ROWS("NOINSERTALLRECORDS", SIDE_BOTH, inserts_all, false),
	ROWS("INSERTUPDATES", SIDE_REPLICAT, inserts_updates, true),
	ROWS("NOINSERTUPDATES", SIDE_BOTH, inserts_updates, false),
	ROWS("INSERTDELETES", SIDE_REPLICAT, inserts_deletes, true),
	ROWS("NOINSERTDELETES", SIDE_BOTH, inserts_deletes, false),
	ROWS("UPDATEDELETES", SIDE_REPLICAT, updates_deletes, true),
	ROWS("NOUPDATEDELETES", SIDE_BOTH, updates_deletes, false),
	ROWS("INSERTMISSINGUPDATES", SIDE_REPLICAT, inserts_missing, true),
	ROWS("NOINSERTMISSINGUPDATES", SIDE_BOTH, inserts_missing, false),
	ROWS("OVERRIDEDUPS", SIDE_REPLICAT, overrides_duplicates, true),
	ROWS("NOOVERRIDEDUPS", SIDE_BOTH, overrides_duplicates, false),
	ROWS("GETUPDATEBEFORES", SIDE_BOTH, befores, true),
	ROWS("IGNOREUPDATEBEFORES", SIDE_BOTH, befores, false),
	ROWS("AUTOCDR", SIDE_BOTH, autocdr, true),
	ROWS("NOAUTOCDR", SIDE_BOTH, autocdr, false),
	{"ALLOWDUPTARGETMAP", read_duplicate_maps, SIDE_REPLICAT},
	{"DEFERAPPLYINTERVAL", read_deferral, SIDE_REPLICAT},
	{"EXCLUDEUSER", read_excludeuser, SIDE_EXTRACT},
	{"USEANSISQLQUOTES", read_quoting, SIDE_BOTH},
	{"NOUSEANSISQLQUOTES", read_quoting, SIDE_BOTH, .value = true},
	{"EXTRACT", read_process_name, SIDE_EXTRACT},
	{"REPLICAT", read_process_name, SIDE_REPLICAT},
	{NULL}};

const TableRules rules_default_rows = {
	.inserts = true, .updates = true, .deletes = true, .truncates = true, .applops = true};

static void
read_process_name(Reader *reader, const Keyword *keyword)
{
	Token token = reader->lexer.token;

	if (pg_strcasecmp(read_word(reader, "a process name"), reader->rules->process) != 0 &&
		reader->params->problems == NULL)
		reader_tell(reader, NOTICE, &token,
					"the name in %s %s is ignored: these are the rules of \"%s\"", keyword->name,
					token_shown(&token), reader->rules->process);
	resetStringInfo(&reader->out);
}

static void
read_duplicate_maps(Reader *reader, const Keyword *keyword)
{
	reader->rules->options.allows_duplicate_maps = reader->rules->compiled->has_further = true;
}

/* It leaves no rule, since definitions have single quotes. */
static void
read_quoting(Reader *reader, const Keyword *keyword)
{
	reader->has_old_quotes = keyword->value;
	resetStringInfo(&reader->out);
}

bool
reader_at_next_parameter(const Reader *reader)
{
	static const char *const also_options[] = {"HANDLECOLLISIONS", "NOHANDLECOLLISIONS",
											   "INSERTALLRECORDS", "NOINSERTALLRECORDS",
											   "REPERROR",		   "AUTOCDR",
											   "NOAUTOCDR",		   NULL};
	const Token *token = &reader->lexer.token;

	if (reader->lexer.extent == EXTENT_SEMICOLON &&
		(token_is_any(token, refused_line_options) || token_is_any(token, ignored_line_options) ||
		 token_is_any(token, also_options)))
		return false;
	return keyword_find(parameters, token) != NULL ||
		   (reader->lexer.extent == EXTENT_SEMICOLON && token_is_any(token, ignored_parameters));
}

static void
check_end(const Reader *reader, const Keyword *keyword)
{
	if (keyword->extent == EXTENT_SEMICOLON && reader->lexer.token.kind != TOKEN_SEMICOLON)
		reader_expected(reader,
						reader->params->origin == PARAMS_WRITTEN
							? psprintf("\";\" to end the %s of %s", keyword->name,
									   reader_place(reader, &reader->keyword))
							: "\";\"",
						NULL);
	if (!reader_at_end(reader))
		reader_expected(reader, psprintf("the end of %s", keyword->name),
						"Start each parameter on a line of its own.");
}

static void
read_parameter(Reader *reader)
{
	static const Vocabulary vocabulary = {"parameter", parameters, ignored_parameters,
										  refused_parameters};
	const Keyword *keyword;

	refuse_stray_part(reader);
	keyword = reader_look_up(reader, &vocabulary);
	reader->lexer.extent = keyword != NULL ? keyword->extent : EXTENT_LINE;
	reader->lexer.skipping = keyword == NULL;
	reader->keyword = lexer_take(&reader->lexer);
	if (keyword == NULL)
	{
		skip_parameter(reader);
		return;
	}
	resetStringInfo(&reader->out);
	reader_write(reader, "%s", keyword->name);
	keyword->read(reader, keyword);
	check_end(reader, keyword);
	if (reader->out.len > 0)
		reader_define(reader);
}

static void
try_parameter(const void *reader)
{
	read_parameter((Reader *) reader);
}

/* After an error it is read again, only to find its end. */
static void
read_or_list_parameter(Reader *reader)
{
	Lexer start = reader->lexer;
	const Keyword *keyword = keyword_find(parameters, &start.token);
	const ErrorData *error = subtransaction_try(try_parameter, reader);

	if (error == NULL)
		return;
	if (error_is_passing(error->sqlerrcode))
		ReThrowError(unconstify(ErrorData *, error));
	reader_list(reader, ERROR, error->message, error->hint);
	reader->lexer = start;
	reader->lexer.extent = keyword != NULL ? keyword->extent : EXTENT_LINE;
	reader->lexer.skipping = true;
	do
	{
		start = reader->lexer;
		(void) lexer_take(&reader->lexer);
	} while (!reader_at_end(reader) &&
			 (reader->lexer.token.line == start.token.line || reader->lexer.depth > 0 ||
			  !reader_at_next_parameter(reader)));
	if (!reader_at_end(reader))
		reader->lexer = start;
}

static bool
excludes_everything(const Clause *clause)
{
	return strcmp(clause->text, "EXCLUDE ALL") == 0;
}

/* The first EXCLUDE that is, or that is not, EXCLUDE ALL. */
static const Clause *
find_exclude(const RuleSet *rules, bool everything)
{
	foreach_ptr (const Clause, exclude, rules->compiled->ddl.excludes)
	{
		if (excludes_everything(exclude) == everything)
			return exclude;
	}
	return NULL;
}

static bool
lacks_session_schema(const RuleSet *rules)
{
	return rules->options.map_schemas && rules->options.session_schemas == NIL;
}

static void
check_whole(const Reader *reader)
{
	const RuleSet *rules = reader->rules;
	const Clause *partial = find_exclude(rules, false);
	bool includes = rules->compiled->ddl.includes != NIL;

	if (!includes && partial != NULL)
		reader_fail(reader, &reader->ddl,
					"Add a clause such as INCLUDE ALL for it to make an exception to.",
					"DDL has an EXCLUDE but no INCLUDE: %s", partial->text);
	if (lacks_session_schema(rules))
		reader_fail(reader, &reader->map_schemas,
					"Add DDLOPTIONS MAPSESSIONSCHEMA source TARGET target.",
					"MAPSCHEMAS needs MAPSESSIONSCHEMA");
	if (includes && reader->ddl.line > 0 && find_exclude(rules, true) != NULL)
		reader_tell(reader, WARNING, &reader->ddl,
					"EXCLUDE ALL stops every statement, whatever the INCLUDE clauses say");
	if (reader->idle.line > 0)
		reader_tell(reader, NOTICE, &reader->idle,
					"%s governs only the %s lines after it, and there is none yet",
					token_shown(&reader->idle), rules->kind == PROCESS_EXTRACT ? "TABLE" : "MAP");
}

RuleSet *
rules_create(const char *process, ProcessKind kind, const char *database)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate rule set", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	RuleSet *rules = palloc(sizeof(RuleSet));
	CompiledRules *compiled = palloc(sizeof(CompiledRules));

	*compiled = (CompiledRules){.database = pstrdup(database),
								.tables = name_index_create(),
								.histories = name_index_create(),
								.sequences = name_index_create(),
								.exclusions = name_index_create(),
								.next_rows = rules_default_rows};
	*rules = (RuleSet){
		.process = pstrdup(process), .kind = kind, .compiled = compiled, .context = context};
	rules->options = (RuleOptions){.ddl_applops = true,
								   .replicate_password = true,
								   .tag = "00",
								   .map_derived = true,
								   .target_ddl_notify = true,
								   .group_operations = DEFAULT_GROUP_OPERATIONS};
	MemoryContextSwitchTo(caller);
	return rules;
}

static const Expansion *
expand_text(const Reader *reader)
{
	List *problems = NIL;
	const Expansion *expansion =
		params_expand(reader->params->text, reader->params->problems ? &problems : NULL);

	foreach_ptr (const Problem, problem, problems)
		reader_list(reader, problem->level, problem->message, NULL);
	return expansion;
}

int
rules_read(RuleSet *rules, const ParamText *params)
{
	Reader reader = {.params = params, .rules = rules};
	MemoryContext for_text =
		AllocSetContextCreate(CurrentMemoryContext, "ddlgate parameters", ALLOCSET_DEFAULT_SIZES);
	MemoryContext for_parameter =
		AllocSetContextCreate(for_text, "ddlgate parameter", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(for_text);
	int count = 0;

	if (params->origin != PARAMS_STORED &&
		strnlen(params->text, PARAMS_MAX_BYTES + 1) > PARAMS_MAX_BYTES)
		ereport(ERROR, (errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("parameter text is too long: the limit is 4 MB"),
						errhint("Wildcards can stand for many TABLE or MAP lines.")));
	initStringInfo(&reader.out);
	if (params->origin == PARAMS_WRITTEN)
		reader.expansion = expand_text(&reader);
	lexer_start(&reader.lexer, reader.expansion ? reader.expansion->text : params->text);
	MemoryContextSwitchTo(for_parameter);
	for (; lexer_next_parameter(&reader.lexer); count++)
	{
		(params->problems ? read_or_list_parameter : read_parameter)(&reader);
		MemoryContextReset(for_parameter);
	}
	if (params->origin != PARAMS_STORED && !params->is_tried)
		check_whole(&reader);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(for_text);
	return count;
}

static void __attribute__((noreturn))
refuse_drop(const RuleSet *left, const char *dropped, const char *reason, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot drop a rule of \"%s\": %s", left->process, reason),
					errdetail("The rule is: %s", dropped), errhint("%s", hint)));
}

void
rules_check_drop(const RuleSet *left, const char *dropped)
{
	const Filter *ddl = &left->compiled->ddl;
	bool last_include = ddl->includes == NIL &&
						strncmp(dropped, DDL_PREFIX "INCLUDE", strlen(DDL_PREFIX "INCLUDE")) == 0;

	if (last_include && left->kind == PROCESS_REPLICAT)
		refuse_drop(left, dropped, "it is the last INCLUDE of a replicat",
					"A replicat without a DDL parameter applies all DDL.  Add another INCLUDE "
					"first, or use ddlgate.set_params().");
	if (last_include && ddl->excludes != NIL)
		refuse_drop(left, dropped, "it would leave only EXCLUDE clauses",
					"Drop those first, or add another INCLUDE.");
	if (lacks_session_schema(left))
		refuse_drop(left, dropped, "MAPSCHEMAS needs MAPSESSIONSCHEMA", "Drop MAPSCHEMAS first.");
}

static bool
is_ddl_clause(const char *definition)
{
	return strncmp(definition, DDL_PREFIX, strlen(DDL_PREFIX)) == 0;
}

/* The clauses gather where the first of them stood. */
char *
rules_text(const RuleSet *rules)
{
	StringInfoData before;
	StringInfoData clauses;
	StringInfoData after;

	initStringInfo(&before);
	initStringInfo(&clauses);
	initStringInfo(&after);
	foreach_ptr (const char, definition, rules->definitions)
	{
		if (!is_ddl_clause(definition))
			appendStringInfo(clauses.len == 0 ? &before : &after, "%s\n", definition);
		else if (clauses.len == 0)
			appendStringInfoString(&clauses, definition);
		else
			appendStringInfo(&clauses, " &\n    %s", definition + strlen(DDL_PREFIX));
	}
	return psprintf("%s%s%s%s", before.data, clauses.data, clauses.len > 0 ? "\n" : "", after.data);
}

const char *
params_word(const char *text, const char *what)
{
	Reader reader = {.params = &(ParamText){.text = text, .origin = PARAMS_ARGUMENTS}};
	Token word;

	/* After a keyword, so that a name such as "comment" is not taken for one. */
	lexer_start(&reader.lexer, psprintf("OBJNAME %s", text));
	lexer_next_parameter(&reader.lexer);
	reader.lexer.extent = EXTENT_SEMICOLON;
	lexer_take(&reader.lexer);
	word = reader.lexer.token;
	if (word.unclosed)
		reader_fail(&reader, &word, NULL, "a quote in %s is not closed", token_shown(&word));
	reader_expect_token(&reader, TOKEN_WORD, what);
	if (!reader_at_end(&reader) || lexer_next_parameter(&reader.lexer))
		reader_expected(&reader, psprintf("only %s", what),
						"ddlgate.add_param() takes a whole parameter.");
	return word.text;
}
