/*
 * chosen.h
 *		Names that the server numbered.
 */
#ifndef DDLGATE_PUBLISH_CHOSEN_H
#define DDLGATE_PUBLISH_CHOSEN_H

#include "nodes/pg_list.h"

/* A list of ChosenName, from a list of ObjectAddress. */
extern List *chosen_names(List *created);

#endif
