/*
 * temp_dependents.h
 *		Permanent objects that depend on temporary ones.
 */
#ifndef DDLGATE_CAPTURE_TEMP_DEPENDENTS_H
#define DDLGATE_CAPTURE_TEMP_DEPENDENTS_H

#include "capture/frame.h"

extern bool temp_dependent_is_possible(const Frame *frame);
extern bool temp_dependent_was_made(const Frame *frame);
extern bool temp_dependent_is_named(const DdlStatement *statement);

#endif
