/*
 * loops.h
 *		PostgreSQL 17's typed list loops, for 15 and 16.
 *
 * The Makefile includes this file ahead of every source file. Each loop declares its variable and
 * reads it from the list at every turn. The variable is already in scope in the list's expression.
 */
#ifndef DDLGATE_UTIL_LOOPS_H
#define DDLGATE_UTIL_LOOPS_H

#include "postgres.h"

#include "nodes/pg_list.h"

#if PG_VERSION_NUM < 170000

static inline bool
loop_has_element(const ForEachState *state)
{
	return state->i < list_length(state->l);
}

/*
 * A for statement declares variables of one type only, so an outer one, which runs once, declares
 * the element. The state has the name by which foreach_current_index() finds it.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define LOOP_OVER(type, star, name, list, element)                                                 \
	for (type star name = 0, star *name##__once = &name; name##__once; name##__once = NULL)        \
		for (ForEachState name##__state = {.l = (list)};                                           \
			 loop_has_element(&name##__state) && (name = (element), true); name##__state.i++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define LOOP_CELL(name) list_nth_cell(name##__state.l, name##__state.i)

#define foreach_ptr(type, name, list) LOOP_OVER(type, *, name, list, lfirst(LOOP_CELL(name)))
#define foreach_node(type, name, list)                                                             \
	LOOP_OVER(type, *, name, list, lfirst_node(type, LOOP_CELL(name)))
#define foreach_oid(name, list) LOOP_OVER(Oid, , name, list, lfirst_oid(LOOP_CELL(name)))
#define foreach_int(name, list) LOOP_OVER(int, , name, list, lfirst_int(LOOP_CELL(name)))

/* The server's own needs a cell. This one goes by position, and so serves both kinds of loop. */
static inline List *
loop_delete_element(ForEachState *state, List *list)
{
	list = list_delete_nth_cell(list, state->i);
	state->l = list;
	state->i--;
	return list;
}

#undef foreach_delete_current
#define foreach_delete_current(list, name) loop_delete_element(&name##__state, list)

#endif

#endif
