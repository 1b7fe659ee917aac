/*
 * capture.h
 *		Capturing DDL on the source.
 */
#ifndef DDLGATE_CAPTURE_CAPTURE_H
#define DDLGATE_CAPTURE_CAPTURE_H

/* Install the hooks and register ddlgate.capture. */
extern void capture_init(void);

#endif
