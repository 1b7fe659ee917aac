/*
 * hosts.c
 *		Connection strings that name several hosts.
 *
 * libpq applies connect_timeout only when it blocks, and cannot be told to go on to its next host.
 * So a silent host is taken out of the list, and libpq starts again with the rest.  The order of
 * hosts, and the choice among those that answer, stay with libpq.
 */
#include "postgres.h"

#include "common/ip.h"

#include "remote/hosts.h"

/* The options host, hostaddr and port: each is a list with commas, or one item of it. */
typedef struct Hosts
{
	const char *names;
	const char *addresses;
	const char *ports;
} Hosts;

void
conninfo_append(StringInfo conninfo, const char *keyword, const char *value)
{
	appendStringInfo(conninfo, " %s='", keyword);
	for (; *value; value++)
	{
		if (*value == '\'' || *value == '\\')
			appendStringInfoChar(conninfo, '\\');
		appendStringInfoChar(conninfo, *value);
	}
	appendStringInfoChar(conninfo, '\'');
}

static char *
option_value(const PQconninfoOption *options, const char *keyword)
{
	for (; options && options->keyword; options++)
		if (options->val && strcmp(options->keyword, keyword) == 0)
			return pstrdup(options->val);
	return pstrdup("");
}

char *
hosts_option(PGconn *libpq, const char *keyword)
{
	PQconninfoOption *options = PQconninfo(libpq);
	char *value = option_value(options, keyword);

	PQconninfoFree(options);
	return value;
}

/* libpq's complaint quotes the string, so it is shown only if that can hold no password. */
char *
hosts_spell_out(const char *conninfo)
{
	char *complaint = NULL;
	PQconninfoOption *options = PQconninfoParse(conninfo, &complaint);
	bool showable = complaint && !strstr(conninfo, "pass") && !strstr(conninfo, "://");
	const char *detail = showable ? pchomp(complaint) : NULL;
	StringInfoData out;

	PQfreemem(complaint);
	if (options == NULL)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("invalid connection string"),
			detail ? errdetail_internal("%s", detail) : 0,
			errhint("Write it as \"host=db1 dbname=shop user=name\" or as a postgresql:// URI."));
	initStringInfo(&out);
	if (strchr(option_value(options, "host"), ',') ||
		strchr(option_value(options, "hostaddr"), ','))
		conninfo_append(&out, "target_session_attrs", "primary");
	for (const PQconninfoOption *option = options; option->keyword; option++)
		if (option->val)
			conninfo_append(&out, option->keyword, option->val);
	PQconninfoFree(options);
	return out.data;
}

static Hosts
current_host(PGconn *libpq)
{
	return (Hosts){PQhost(libpq), PQhostaddr(libpq), PQport(libpq)};
}

static char *
with_hosts(const char *conninfo, Hosts hosts)
{
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoString(&out, conninfo);
	conninfo_append(&out, "host", hosts.names);
	conninfo_append(&out, "hostaddr", hosts.addresses);
	conninfo_append(&out, "port", hosts.ports);
	return out.data;
}

char *
hosts_address(PGconn *libpq)
{
	return psprintf("%s target_session_attrs=any", with_hosts("", current_host(libpq)));
}

/* Take the first item off a list.  The last one stays, since one port serves every host. */
static char *
take_item(const char **list)
{
	size_t length = strcspn(*list, ",");
	char *item = pnstrdup(*list, length);

	if ((*list)[length] == ',')
		*list += length + 1;
	return item;
}

static void
add_host(Hosts *list, Hosts host)
{
	if (list->names == NULL)
		*list = host;
	else
		*list = (Hosts){psprintf("%s,%s", list->names, host.names),
						psprintf("%s,%s", list->addresses, host.addresses),
						psprintf("%s,%s", list->ports, host.ports)};
}

/* An empty item stands for libpq's default. */
static bool
leads_to(Hosts host, Hosts current)
{
	const char *name = host.names[0] ? host.names : host.addresses;

	return (name[0] ? strcmp(name, current.names) == 0 : current.addresses[0] == '\0') &&
		   strcmp(host.ports[0] ? host.ports : DEF_PGPORT_STR,
				  current.ports[0] ? current.ports : DEF_PGPORT_STR) == 0;
}

/* A name may have several addresses, and each gets its own time. */
static void
add_other_addresses(Hosts *list, Hosts host, const char *except)
{
	const struct addrinfo hint = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
	const char *name = host.addresses[0] ? host.addresses : host.names;
	struct addrinfo *found = NULL;

	if (except[0] == '\0' || pg_getaddrinfo_all(name, NULL, &hint, &found) != 0)
		return;
	for (const struct addrinfo *one = found; one; one = one->ai_next)
	{
		char address[NI_MAXHOST];

		if (getnameinfo(one->ai_addr, one->ai_addrlen, address, sizeof(address), NULL, 0,
						NI_NUMERICHOST) != 0)
			continue;
		address[strcspn(address, "%")] = '\0'; /* libpq shows no zone */
		if (strcmp(address, except) != 0)
			add_host(list, (Hosts){host.names, pstrdup(address), host.ports});
	}
	pg_freeaddrinfo_all(hint.ai_family, found);
}

char *
hosts_except_current(const char *conninfo, PGconn *libpq)
{
	Hosts current = current_host(libpq);
	Hosts given = {hosts_option(libpq, "host"), hosts_option(libpq, "hostaddr"),
				   hosts_option(libpq, "port")};
	Hosts others = {0};
	bool found = false;
	bool more = true;

	while (more)
	{
		Hosts host;

		more = strchr(given.names, ',') || strchr(given.addresses, ',');
		host.names = take_item(&given.names);
		host.addresses = take_item(&given.addresses);
		host.ports = take_item(&given.ports);
		if (leads_to(host, current))
		{
			found = true;
			add_other_addresses(&others, host, current.addresses);
		}
		else
			add_host(&others, host);
	}
	return found && others.names ? with_hosts(conninfo, others) : NULL;
}
