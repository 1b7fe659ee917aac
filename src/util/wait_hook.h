/*
 * wait_hook.h
 *		A function for a long wait or a long loop to call now and again.  It may raise an error.
 */
#ifndef DDLGATE_UTIL_WAIT_HOOK_H
#define DDLGATE_UTIL_WAIT_HOOK_H

#define WAIT_HOOK_MS 100

typedef struct WaitHook
{
	void (*call)(void *argument); /* NULL for none */
	void *argument;
} WaitHook;

#endif
