/*
 * compat.h
 *		What differs between PostgreSQL 15, 16, 17 and 18, behind one spelling.
 */
#ifndef DDLGATE_COMPAT_H
#define DDLGATE_COMPAT_H

#include "compat/admin.h"
#include "compat/capture.h"
#include "compat/load.h"
#include "compat/names.h"
#include "compat/rows.h"
#include "compat/rules.h"
#include "compat/secrets.h"
#include "compat/stream.h"

#endif
