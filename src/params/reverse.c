/*
 * reverse.c
 *		The parameters of a link that runs the other way.
 *
 * Each MAP is turned round.  Every other name goes through the MAP lines, since the target's names
 * are then the source's.  What is no name stays as it is.
 */
#include "postgres.h"

#include "params/params.h"
#include "params/reader.h"
#include "params/reverse.h"
#include "rules/compiled.h"
#include "rules/row_rules.h"

typedef struct Reverser
{
	const RuleSet *replicat;
	const char *source_database;
	List *maps; /* of NameLine: those that take effect, with a target that is exact or "*" in each
				   part */
	bool renames;
	List *problems;
} Reverser;

static void
object_to(Reverser *reverser, const char *definition, const char *why)
{
	reverser->problems = lappend(
		reverser->problems, psprintf("the rule \"%s\" cannot be reversed: %s", definition, why));
}

static bool
is_star(const char *glob)
{
	return strcmp(glob, "*") == 0;
}

/* What a MAP makes of the names that match both a glob and its own source; NULL if none does. */
static const char *
image_of(const char *glob, const char *source, const char *target)
{
	if (glob_is_exact(source))
		return glob_matches(glob, glob_literals(source).text)
				   ? glob_of_name(glob_expand(target, glob_literals(source).text))
				   : NULL;
	if (glob_is_exact(glob))
		return glob_matches(source, glob_literals(glob).text) ? glob : NULL;
	return is_star(glob) ? source : glob;
}

static bool
takes_effect(const Reverser *reverser, const NameLine *line)
{
	return (line->source.database == NULL ||
			glob_matches(line->source.database, reverser->source_database)) &&
		   (line->target.database == NULL ||
			glob_matches(line->target.database, reverser->replicat->compiled->database));
}

static bool
is_reversible(const NameLine *map)
{
	return (glob_is_exact(map->source.schema) || is_star(map->target.schema)) &&
		   (glob_is_exact(map->source.object) || is_star(map->target.object));
}

static NamePattern
image_under(const NamePattern *pattern, const NameLine *map)
{
	return (NamePattern){NULL, image_of(pattern->schema, map->source.schema, map->target.schema),
						 image_of(pattern->object, map->source.object, map->target.object)};
}

static void
find_maps(Reverser *reverser)
{
	foreach_ptr (NameLine, line, reverser->replicat->compiled->lines)
	{
		NamePattern image;

		if (line->target.schema == NULL || !takes_effect(reverser, line))
			continue;
		if (!is_reversible(line))
		{
			object_to(reverser, line->text,
					  "no MAP can get the source's names back from the target's");
			continue;
		}
		image = image_under(&line->source, line);
		reverser->renames |= strcmp(image.schema, line->source.schema) != 0 ||
							 strcmp(image.object, line->source.object) != 0;
		reverser->maps = lappend(reverser->maps, line);
	}
}

static const char *
options_of(Reverser *reverser, const NameLine *line)
{
	const TableRules *rows = &line->rows;
	StringInfo text = makeStringInfo();

	if (rows_are_partial(rows) || rows_count_beside(rows) || rows->tokens != NIL)
		object_to(reverser, line->text, "the two ends do not have the same values");
	else if (!(rows->inserts && rows->updates && rows->deletes && rows->truncates))
		object_to(reverser, line->text, "not all of its changes are replicated");
	if (rows->conflicts != NULL || rows->autocdr)
		object_to(reverser, line->text, "it is for a link that runs both ways already");
	foreach_ptr (const char, column, rows->keycols)
		appendStringInfo(text, "%s%s", text->len ? ", " : ", KEYCOLS (", identifier_text(column));
	if (rows->keycols != NIL)
		appendStringInfoChar(text, ')');
	if (strstr(line->text, "HANDLECOLLISIONS"))
		appendStringInfo(text, ", %sHANDLECOLLISIONS", rows->handle_collisions ? "" : "NO");
	return text->data;
}

static void
write_map(Reverser *reverser, StringInfo out, const NameLine *map)
{
	NamePattern from = image_under(&map->source, map);
	NamePattern to = {NULL, glob_is_exact(map->source.schema) ? map->source.schema : "*",
					  glob_is_exact(map->source.object) ? map->source.object : "*"};

	appendStringInfo(out, "MAP %s, TARGET %s%s;\n", pattern_text(&from), pattern_text(&to),
					 options_of(reverser, map));
}

/* An exact name has one MAP that counts. */
static List *
maps_for(const Reverser *reverser, const NamePattern *pattern)
{
	const NameLine *map;

	if (!glob_is_exact(pattern->schema) || !glob_is_exact(pattern->object))
		return reverser->maps;
	map = name_index_find(
		reverser->replicat->compiled->tables, reverser->source_database,
		(QualifiedName){glob_literals(pattern->schema).text, glob_literals(pattern->object).text});
	return map && is_reversible(map) ? list_make1(unconstify(NameLine *, map)) : NIL;
}

static void
write_images(Reverser *reverser, StringInfo out, const RuleSet *rules, const NameLine *line)
{
	const char *keyword = pnstrdup(line->text, strcspn(line->text, " "));
	const char *options = strcmp(keyword, "TABLE") == 0 ? options_of(reverser, line) : "";

	if (strcmp(keyword, "SCHEMAEXCLUDE") == 0)
		keyword = rules->kind == PROCESS_EXTRACT ? "TABLEEXCLUDE" : "MAPEXCLUDE";
	foreach_ptr (const NameLine, map, maps_for(reverser, &line->source))
	{
		NamePattern image = image_under(&line->source, map);

		if (image.schema && image.object)
			appendStringInfo(out, "%s %s%s;\n", keyword, pattern_text(&image), options);
	}
}

static bool
starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static void
check_other(Reverser *reverser, const char *definition)
{
	if (starts_with(definition, "DDLSUBST "))
		object_to(reverser, definition, "the target's definitions are not the source's");
	else if (reverser->renames &&
			 (strstr(definition, " OBJNAME ") || strstr(definition, " MAPSESSIONSCHEMA ")))
		object_to(reverser, definition, "it names objects, and the replicat maps names");
	else if (starts_with(definition, "DDLOPTIONS DEFAULTUSERPASSWORD"))
		object_to(reverser, "DDLOPTIONS DEFAULTUSERPASSWORD",
				  "only this end can read its password");
}

static char *
reverse(Reverser *reverser, const RuleSet *rules)
{
	StringInfo out = makeStringInfo();
	RuleSet reversed = {0};
	List *lines = rules->compiled->lines;
	int next = 0;

	foreach_ptr (const Clause, clause, rules->compiled->truncate_excludes)
		object_to(reverser, clause->text, "not all changes are replicated");
	foreach_ptr (char, definition, rules->definitions)
	{
		const NameLine *line = next < list_length(lines) ? list_nth(lines, next) : NULL;

		if (line == NULL || line->text != definition)
		{
			check_other(reverser, definition);
			if (!starts_with(definition, "SOURCECATALOG "))
				reversed.definitions = lappend(reversed.definitions, definition);
			continue;
		}
		next++;
		if (takes_effect(reverser, line) && line->target.schema == NULL)
			write_images(reverser, out, rules, line);
		else if (takes_effect(reverser, line) && is_reversible(line))
			write_map(reverser, out, line);
		if (out->len > 0)
			reversed.definitions = lappend(reversed.definitions, pnstrdup(out->data, out->len - 1));
		resetStringInfo(out);
	}
	return rules_text(&reversed);
}

Reversal
rules_reverse(const RuleSet *extract, const RuleSet *replicat)
{
	Reverser reverser = {replicat, extract->compiled->database};
	Reversal reversal;

	find_maps(&reverser);
	reversal.extract = reverse(&reverser, extract);
	reversal.replicat = reverse(&reverser, replicat);
	reversal.problems = reverser.problems;
	return reversal;
}

char *
params_table_exclusion(QualifiedName table)
{
	NamePattern name = pattern_of_name(table);

	return psprintf("TABLEEXCLUDE %s;\n", pattern_text(&name));
}
