/*
 * large_object_diff.h
 *		Finding the large objects that differ, and replacing them.
 */
#ifndef DDLGATE_VERIFY_LARGE_OBJECT_DIFF_H
#define DDLGATE_VERIFY_LARGE_OBJECT_DIFF_H

#include "verify/inquiry.h"

/* Of Finding.  The inquiry's reader must be in a transaction.  keeps_extra may be NULL. */
extern List *large_objects_report(Inquiry *inquiry, const char *keeps_extra);

/*
 * Replace those that differ from the source's of now, in steps.  Returns a mark for the next call,
 * which may take it as since, and then takes contents to be equal unless the source has changed
 * them.
 */
extern const char *large_objects_mend(Inquiry *inquiry, bool keeps_extra, const char *since);

#endif
