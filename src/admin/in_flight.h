/*
 * in_flight.h
 *		DDL that began before its database had an extract.
 */
#ifndef DDLGATE_ADMIN_IN_FLIGHT_H
#define DDLGATE_ADMIN_IN_FLIGHT_H

#include "remote/source.h"

/* Install the hook. */
extern void in_flight_init(void);

/* Wait until the source has none left, so that a slot made next starts after all of it. */
extern void in_flight_await(Source *source);

#endif
