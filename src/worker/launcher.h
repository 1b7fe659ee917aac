/*
 * launcher.h
 *		The process that starts ddlgate's other background workers.
 */
#ifndef DDLGATE_WORKER_LAUNCHER_H
#define DDLGATE_WORKER_LAUNCHER_H

extern void launcher_init(void);

#endif
