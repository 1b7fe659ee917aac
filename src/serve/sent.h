/*
 * sent.h
 *		On the source: what the definitions that this transaction has sent could depend on.
 */
#ifndef DDLGATE_SERVE_SENT_H
#define DDLGATE_SERVE_SENT_H

extern void sent_note_text(const char *text);

/* Whether a noted text may hold the name.  schema is NULL for a name that is written alone. */
extern bool sent_mentions(const char *schema, const char *name);

/* Note a relation of which a statement could pass, although none may have. */
extern void sent_note_relation(Oid relid);
extern bool sent_covers(Oid relid);

#endif
