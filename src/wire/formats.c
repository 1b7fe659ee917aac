/*
 * formats.c
 *		Which formats this release speaks, and how they can change.
 *
 * A source shows "1-2 pending-detach stamps": its range of versions, then its capabilities.  It
 * does so in a setting, which is there as soon as the library is, whatever the catalog's version.
 */
#include "postgres.h"

#include "utils/guc.h"

#include "wire/formats.h"

static const struct
{
	WireCapability capability;
	const char *name;
} named[] = {{WIRE_PENDING_DETACH, "pending-detach"},
			 {WIRE_UNSENT_ROWS, "unsent-rows"},
			 {WIRE_STAMPS, "stamps"}};

char *
wire_capability_names(uint32 capabilities)
{
	StringInfoData names;

	initStringInfo(&names);
	for (size_t i = 0; i < lengthof(named); i++)
		if (capabilities & named[i].capability)
			appendStringInfo(&names, "%s%s", names.len > 0 ? " " : "", named[i].name);
	return names.data;
}

static uint32
known_capabilities(const char *names)
{
	const char *words = psprintf(" %s ", names);
	uint32 known = 0;

	for (size_t i = 0; i < lengthof(named); i++)
		if (strstr(words, psprintf(" %s ", named[i].name)))
			known |= named[i].capability;
	return known;
}

void
wire_formats_init(void)
{
	static char *offer;

	DefineCustomStringVariable(WIRE_FORMATS_SETTING,
							   "The stream versions and capabilities that this library has.", NULL,
							   &offer,
							   psprintf("%d-%d %s", WIRE_OLDEST_VERSION, WIRE_NEWEST_VERSION,
										wire_capability_names(PG_UINT32_MAX)),
							   PGC_INTERNAL, GUC_DISALLOW_IN_FILE, NULL, NULL, NULL);
}

void
wire_check_version(int version)
{
	if (version < WIRE_OLDEST_VERSION || version > WIRE_NEWEST_VERSION)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"ddlgate stream version %d is not supported: this server speaks versions %d to %d",
				version, WIRE_OLDEST_VERSION, WIRE_NEWEST_VERSION),
			errhint("Upgrade ddlgate on the end that has the older release."));
}

WireFormat
wire_accept(int version, const char *capabilities)
{
	wire_check_version(version);
	return (WireFormat){version, capabilities && version >= WIRE_VERSION_WITH_FIELDS
									 ? known_capabilities(capabilities)
									 : 0};
}

WireFormat
wire_agree(const char *offer)
{
	char *rest;
	long oldest = strtol(offer, &rest, 10);
	long newest = *rest == '-' ? strtol(rest + 1, &rest, 10) : oldest;

	return wire_accept((int) Max(oldest, Min(newest, WIRE_NEWEST_VERSION)), rest);
}

void
wire_require(WireFormat format, WireCapability capability, const char *what)
{
	if (!(format.capabilities & capability))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s needs capability \"%s\", which the other end of the link lacks", what,
					   wire_capability_names(capability)),
				errhint("Upgrade ddlgate on the end that has the older release."));
}

void
wire_put_field(StringInfo fields, WireTag tag, const StringInfoData *body)
{
	wire_put_number(fields, tag);
	wire_put_bytes(fields, body->data, body->len);
}

WireReader
wire_get_fields(WireReader *in, int last_odd_tag)
{
	WireReader fields = wire_get_bytes(in);

	for (WireReader rest = fields; rest.next < rest.end; wire_get_bytes(&rest))
	{
		uint64 tag = wire_get_number(&rest);

		if (tag % 2 == 1 && tag > (uint64) last_odd_tag)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("ddlgate message has field " UINT64_FORMAT
						   ", which needs a later release",
						   tag),
					errhint("Upgrade ddlgate on the end that has the older release."));
	}
	return fields;
}

bool
wire_find_field(WireReader fields, WireTag tag, WireReader *body)
{
	while (fields.next < fields.end)
	{
		uint64 found = wire_get_number(&fields);

		*body = wire_get_bytes(&fields);
		if (found == tag)
			return true;
	}
	return false;
}
