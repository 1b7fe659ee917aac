/*
 * files.h
 *		Reading the files that parameters name.
 */
#ifndef DDLGATE_PARAMS_FILES_H
#define DDLGATE_PARAMS_FILES_H

extern void params_files_init(void);

/* NULL if it cannot be read, and *problem then says why. */
extern char *params_read_file(const char *name, const char **problem);

#endif
