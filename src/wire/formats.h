/*
 * formats.h
 *		Which formats this release speaks, and how they can change.
 *
 * The stream has a version, of which the two ends use the newest that both know.  Within a version,
 * a capability names something that an end can do, and a tagged field adds to a message.
 */
#ifndef DDLGATE_WIRE_FORMATS_H
#define DDLGATE_WIRE_FORMATS_H

#include "wire/buffer.h"

#define WIRE_OLDEST_VERSION 1
#define WIRE_NEWEST_VERSION 2

/* Version 2 brought tagged fields, cut batches, and the transaction id in each batch. */
#define WIRE_VERSION_WITH_FIELDS 2

typedef enum WireCapability
{
	WIRE_PENDING_DETACH = 0x01, /* a concurrent detach travels in its two steps */
	WIRE_UNSENT_ROWS = 0x02,	/* a row that cannot be sent gives way to its key and the reason */
	WIRE_STAMPS = 0x04			/* changes under AUTOCDR come with their stamps */
} WireCapability;

/* What both ends of a link can do. */
typedef struct WireFormat
{
	int version;
	uint32 capabilities;
} WireFormat;

/* The setting in which a source shows its formats.  A release that has only version 1 lacks it. */
#define WIRE_FORMATS_SETTING "ddlgate.stream_formats"

extern void wire_formats_init(void);

/* On the target, from that setting or a lone version.  Raises an error if none is shared. */
extern WireFormat wire_agree(const char *offer);

/* On the source, from the plugin's options.  capabilities may be NULL. */
extern WireFormat wire_accept(int version, const char *capabilities);

extern char *wire_capability_names(uint32 capabilities);
extern void wire_check_version(int version);

/* Refuse what the other end cannot honour.  what starts the sentence. */
extern void wire_require(WireFormat format, WireCapability capability, const char *what);

/*
 * A reader passes over an even tag that it does not know, and stops at an odd one.  Tags are
 * stored in WAL, so none is ever renumbered, and a new one is the next of its parity.
 */
typedef enum WireTag
{
	WIRE_TAG_BEGINS_DETACH = 1,
	WIRE_TAG_SOURCE_CHECKS = 2,
	WIRE_TAG_OVERTAKEN = 3,
	WIRE_TAG_CHOSEN_NAMES = 4,
	WIRE_TAG_EVENT_ACTIONS = 5,
	WIRE_TAG_DEFINED_SHAPES = 6,
	WIRE_TAG_COPIED_INDEXES = 8,
	WIRE_TAG_ATTACHED_INDEXES = 10,
	WIRE_TAG_REACHES_PENDING = 12,
	WIRE_TAG_KEY_INDEXES = 14,
	WIRE_TAG_PROJECTION = 16,
	WIRE_TAG_EXTENSION = 18,
	WIRE_LAST_ODD_TAG = WIRE_TAG_EVENT_ACTIONS
} WireTag;

/* Add a field to a set, which a message then holds as counted bytes. */
extern void wire_put_field(StringInfo fields, WireTag tag, const StringInfoData *body);

/* Read a set.  Raises an error if it has an odd tag above last_odd_tag. */
extern WireReader wire_get_fields(WireReader *in, int last_odd_tag);
extern bool wire_find_field(WireReader fields, WireTag tag, WireReader *body);

#endif
