/*
 * plumbing.c
 *		GoldenGate's parameters and options that are not obeyed.
 *
 * One is ignored only if it cannot change what is replicated: it concerns trails, logins, reports,
 * memory or Oracle's redo log, or asks for what happens here anyway.  The others are refused.
 * Skipping never passes over a word that would have been obeyed.
 */
#include "postgres.h"

#include "utils/formatting.h"

#include "params/reader.h"

/* clang-format off */
const char *const ignored_parameters[] = {
	"ABORTDISCARDRECS", "ADDTRANDATA", "ALLOCFILES", "ALLOWNOOPUPDATES", "ALLOWNULLABLEKEYS",
	"ALLOWOUTPUTDIR", "APPLYNOOPUPDATES", "ASSUMETARGETDEFS", "BATCHSQL",
	"BATCHTRANSOPS", "BINARYCHARS", "BR", "CACHEMGR", "CHECKPOINTSECS", "CHECKPOINTTABLE",
	"CHECKSEQUENCEVALUE", "CHUNK_SIZE", "CMDTRACE", "COMMIT_SERIALIZATION", "COMPRESSDELETES",
	"COMPRESSUPDATES", "CREDENTIALSTORELOCATION", "DECRYPTTRAIL", "DISABLE_HEARTBEAT_TABLE",
	"DISCARDFILE", "DISCARDROLLOVER", "DYNAMICRESOLUTION", "DYNSQL", "ENABLE_HEARTBEAT_TABLE",
	"ENCRYPTTRAIL", "EOFDELAY", "EOFDELAYCSECS", "EXTFILE", "EXTTRAIL", "FETCHOPTIONS",
	"FLUSHCSECS", "FLUSHSECS", "FUNCTIONSTACKSIZE", "GETENV", "GETUPDATEAFTERS", "GGSCHEMA",
	"HANDLETPKUPDATE", "HEARTBEATTABLE", "INSERTAPPEND", "LAGCRITICALHOURS", "LAGCRITICALMINUTES",
	"LAGCRITICALSECONDS", "LAGINFOHOURS", "LAGINFOMINUTES", "LAGINFOSECONDS", "LAGREPORTHOURS",
	"LAGREPORTMINUTES", "LIST", "LOBMEMORY", "LOGALLSUPCOLS", "LOOK_AHEAD_TRANSACTIONS",
	"MAP_PARALLELISM", "MAXDISCARDRECS", "MAXFETCHSTATEMENTS", "MAXSQLSTATEMENTS", "MAXTRANSOPS",
	"MAX_APPLY_PARALLELISM", "MIN_APPLY_PARALLELISM", "NOALLOWDUPTARGETMAP", "NOALLOWNOOPUPDATES",
	"NOALLOWNULLABLEKEYS", "NOAPPLYNOOPUPDATES", "NOBATCHSQL", "NOCHECKSEQUENCEVALUE",
	"NOCOMPRESSDELETES", "NOCOMPRESSUPDATES", "NODISCARDFILE", "NODYNAMICRESOLUTION", "NODYNSQL",
	"NOENCRYPTTRAIL", "NOFILTERDUPS", "NOINSERTAPPEND", "NOLIST", "NOLOGALLSUPCOLS", "NOPASSTHRU",
	"NOPASSTHRUMESSAGES", "NOSPACESTONULL", "NOTCPSOURCETIMER", "NOTRACETABLE", "NOTRIMSPACES",
	"NOTRIMVARSPACES", "NOUPDATEINSERTS", "NOVARWIDTHNCHAR", "NUMFILES", "PASSTHRU",
	"PASSTHRUMESSAGES", "PTKCAPTUREPROCSTATS", "PURGEOLDEXTRACTS", "RECOVERYOPTIONS",
	"REPFETCHEDCOLOPTIONS", "REPORT", "REPORTCOUNT", "REPORTROLLOVER", "RETRYDELAY", "RMTFILE",
	"RMTHOST", "RMTHOSTOPTIONS", "RMTTRAIL", "ROLLOVER", "SETENV", "SHOWSYNTAX", "SOURCEDB",
	"SOURCEDEFS", "SPLIT_TRANS_RECS", "STATOPTIONS", "SYSLOG", "TARGETDB", "TARGETDEFS",
	"TCPSOURCETIMER", "THREADOPTIONS", "TRACE", "TRACE2", "TRACETABLE", "TRANSACTIONTIMEOUT",
	"TRANSMEMORY", "UPDATERECORDFORMAT", "USEDEDICATEDCOORDINATIONTHREAD", "USERID", "USERIDALIAS",
	"VARWIDTHNCHAR", "WARNLONGTRANS", "WARNRATE", "WILDCARDRESOLVE", NULL};

const char *const refused_parameters[] = {
	"BEGIN", "BULKLOAD", "CATALOGEXCLUDE", "CHARMAP", "CHARSET", "CHECKPARAMS", "COLMATCH",
	"CUSEREXIT", "END", "EVENTACTIONS", "EXCLUDE", "EXCLUDEHIDDENCOLUMNS",
	"EXCLUDEWILDCARDOBJECTSONLY", "FILTER", "FILTERDUPS", "FORMATASCII", "FORMATSQL", "FORMATXML",
	"GENLOADFILES", "IGNOREUPDATEAFTERS", "INCLUDE", "MACRO", "MACROCHAR", "MAPINVISIBLECOLUMNS",
	"NAMEMATCHEXACT", "NAMEMATCHIGNORECASE", "NAMEMATCHNOWARNING", "OBEY", "OUTPUTFORMAT",
	"PARTITION", "PARTITIONEXCLUDE", "PROCEDURE", "REPLACEBADCHAR", "REPLACEBADNUM",
	"RESTARTCOLLISIONS", "RMTTASK", "SOURCECHARSET", "SOURCEISFILE", "SOURCEISTABLE",
	"SOURCETIMEZONE", "SPACESTONULL", "SPECIALRUN", "SQLDUPERR", "SQLEXEC", "TRIMSPACES",
	"TRIMVARSPACES", "UPDATEINSERTS", "WHERE", NULL};

const char *const ignored_dboptions[] = {
	"ALLOWLOBDATATRUNCATE", "ALLOWNOLOGGING", "ALLOWUNUSEDCOLUMN", "BINDCHARFORBITASCHAR",
	"CATALOGCONNECT", "CONNECTIONPORT", "DECRYPTPASSWORD", "DEFERREFCONST", "DISABLECOMMITNOWAIT",
	"DISABLELOBCACHING", "ENABLE_INSTANTIATION_FILTERING", "FETCHBATCHSIZE", "FETCHCHECKFREQ",
	"FETCHLOBS", "HOST", "INTEGRATEDPARAMS", "LIMITROWS", "LOBBUFSIZE", "LOBWRITESIZE",
	"NOALLOWLOBDATATRUNCATE", "NOCATALOGCONNECT", "NOSKIPTEMPLOB", "NOSPTHREAD", "REPARSELOBSQL",
	"SESSIONPOOLINCR", "SESSIONPOOLMAX", "SESSIONPOOLMIN", "SHOWINFOMESSAGES", "SHOWWARNINGS",
	"SKIPTEMPLOB", "SPTHREAD", "SUPPRESSTEMPORALUPDATES", "TDSPACKETSIZE", "TRANSNAME",
	"TRUSTEDCONNECTION", "USEODBC", "USEREPLICATIONUSER", "XMLBUFSIZE", NULL};

const char *const refused_dboptions[] = {
	"EMPTYLOBSTRING", "NOFETCHLOBS", "NOLIMITROWS", "SOURCE_DB_NAME", NULL};

const char *const ignored_tranlogoptions[] = {
	"ADGAPPLYCHECKFREQ", "ADGTIMEOUT", "ALLOWTABLECOMPRESSION", "ALTARCHIVEDLOGFORMAT",
	"ALTARCHIVELOGDEST", "ALTLOGDEST", "ARCHIVEDLOGONLY", "ASMBUFSIZE", "ASMPASSWORD", "ASMUSER",
	"ASMUSERALIAS", "ASYNCTRANSPROCESSING", "BUFSIZE", "CHECKPOINTRETENTIONTIME",
	"CHECKTABLELEVELSUPPLOG", "COMPLETEARCHIVEDLOGONLY", "COMPLETEARCHIVEDLOGTIMEOUT",
	"CONVERTUCS2CLOBS", "DBLOGREADER", "DBLOGREADERBUFSIZE", "DICTIONARY_CACHE_SIZE",
	"DISABLESOFTEOFDELAY", "DISABLE_AUTO_CAPTURE", "DLFAILOVER_TIMEOUT", "FAILOVERTARGETDESTID",
	"FETCHPARTIALJSON", "FETCHPARTIALLOB", "FETCHPARTIALXML", "FILTERTABLE", "FORCEFETCHLOB",
	"GETCTASDML", "HANDLEDLFAILOVER", "INCLUDEREGIONID", "INCLUDEREGIONIDWITHOFFSET",
	"INTEGRATEDPARAMS", "LEGACYLOBREADING", "LOB_CHUNK_SIZE", "LOGRETENTION", "LOGSOURCE",
	"MANAGECDCCLEANUP", "MANAGESECONDARYTRUNCATIONPOINT", "MINEFROMACTIVEDG", "MININGPASSWORD",
	"MININGUSER", "MININGUSERALIAS", "MIXEDENDIAN", "NOASYNCTRANSPROCESSING",
	"NOCOMPLETEARCHIVEDLOGONLY", "NOMANAGECDCCLEANUP", "NOMANAGESECONDARYTRUNCATIONPOINT",
	"NOPURGEORPHANEDTRANSACTIONS", "NOUSENATIVEOBJSUPPORT", "PATHMAP", "PERFORMANCEPROFILE",
	"PURGEORPHANEDTRANSACTIONS", "QUERYRETRYCOUNT", "QUERYTIMEOUT", "QUEUESIZE", "RAWDEVICEOFFSET",
	"READBUFFER", "READQUEUESIZE", "READTIMEOUT", "REDO_TRANSPORT_LAG_THRESHOLD",
	"REDO_TRANSPORT_LAG_TIMEOUT", "REQUIRELONGDATACAPTURECHANGES", "SOURCE_OS_TIMEZONE",
	"TRANSCLEANUPFREQUENCY", "USENATIVEOBJSUPPORT", "USE_ROOT_CONTAINER_TIMEZONE", NULL};

const char *const refused_tranlogoptions[] = {
	"ENABLE_AUTO_CAPTURE", "ENABLE_PROCEDURAL_REPLICATION", "EXCLUDEFILTERTABLE", "EXCLUDETRANS",
	"EXCLUDEUSERID", "IGNOREDIRECTLOADINSERTS", "INCLUDETAG", "NOGETCTASDML", NULL};

/* Of TABLE and MAP. */
const char *const ignored_line_options[] = {
	"COORDINATED", "DEF", "FETCHBEFOREFILTER", "FETCHCOLS", "FETCHCOLSEXCEPT", "FETCHMODCOLS",
	"FETCHMODCOLSEXCEPT", "INSERTAPPEND", "NOINSERTAPPEND", "NOTRIMSPACES",
	"NOTRIMVARSPACES", "TARGETDEF", "THREAD", "THREADRANGE", NULL};

const char *const refused_line_options[] = {
	"EXITPARAM", "MAPINVISIBLECOLUMNS", "SQLEXEC", "SQLPREDICATE", "TARGET", "TRIMSPACES",
	"TRIMVARSPACES", NULL};

/* Keywords that are arguments of an ignored option, and keywords that any one word may follow. */
static const char *const option_words[] = {
	"ABEND", "AES128", "AES192", "AES256", "BLOWFISH", "DISABLED", "DOMAIN", "ENABLED",
	"ENCRYPTKEY", "HIGH", "INSTANCE", "LOW_RES", "MAXRETRIES", "MEDIUM", "OFF", "ON", "PRIMARY",
	"RECURSIVE", "RETRYDELAY", "RETRYOP", "SR", "STANDBY_ABEND", "STANDBY_WARNING", "SYSASM",
	"SYSDBA", "THREADID", NULL};
static const char *const before_free_word[] = {
	"ALTARCHIVEDLOGFORMAT", "ALTARCHIVELOGDEST", "ALTLOGDEST", "ASMPASSWORD", "ASMUSER",
	"ASMUSERALIAS", "DECRYPTPASSWORD", "DEF", "DOMAIN", "ENCRYPTKEY", "FILTERTABLE", "HOST", "INSTANCE",
	"LOGSOURCE", "MININGPASSWORD", "MININGUSER", "MININGUSERALIAS", "OBJTYPE", "PASSWORD",
	"SOURCE_OS_TIMEZONE", "TARGETDEF", "TRANSNAME", "USERID", "USERIDALIAS", NULL};
/* clang-format on */

const char *
refusal_hint(const Token *token, bool for_other_side)
{
	static const char *const hints[][2] = {
		{"TABLE", "A replicat names its tables with MAP."},
		{"MAP", "An extract names its tables with TABLE."},
		{"SEQUENCE", "A replicat's MAP lines cover sequences too."},
		{"TABLEEXCLUDE", "A replicat leaves tables out with MAPEXCLUDE."},
		{"MAPEXCLUDE", "An extract leaves tables out with TABLEEXCLUDE."},
		{"COLSEXCEPT", "Leave columns out on the extract's TABLE line."},
		{"WHERE", "It is an option of TABLE and MAP, and stands before their semicolon."},
		{"FILTER", "It is an option of TABLE and MAP, and stands before their semicolon."},
		{"TARGET", "Names are mapped by the replicat's MAP lines, with one TARGET each."},
		{"COLS",
		 "Choose columns on the extract's TABLE line, or with a COLMAP that has no USEDEFAULTS."},
		{"OBEY", "Write OBEY and the file's name on a line of their own."},
		{"INCLUDE",
		 "As a clause, INCLUDE must follow DDL, DDLSUBST or DDLERROR.  A file's name needs a dot, a slash or quotes."},
		{"EXCLUDE", "As a clause, EXCLUDE must follow DDL, DDLSUBST or DDLERROR."},
		{"MACRO", "Start a line with MACRO and a name such as #login."},
		{"MACROCHAR", "Start a line with MACROCHAR and one character, such as $."},
		{"EVENTACTIONS",
		 "It is an option of TABLE and MAP, and a part of an INCLUDE clause of DDL."},
		{"SHELL", "No program is run.  Use a trigger that is set to ENABLE REPLICA, or @SQL."},
		{"SQLEXEC", "Use a trigger that is set to ENABLE REPLICA, or @SQL."},
		{"RMTTASK", "Use the initial_load argument of ddlgate.add_replicat()."},
		{"SOURCEISTABLE", "Use the initial_load argument of ddlgate.add_replicat()."},
		{"SPECIALRUN", "Use the initial_load argument of ddlgate.add_replicat()."}};

	for (size_t i = 0; i < lengthof(hints); i++)
	{
		if (token_is(token, hints[i][0]))
			return hints[i][1];
	}
	if (for_other_side)
		return "Move it to the parameters of the other side.";
	return "It could change what is replicated, so it cannot be ignored.  Remove it if it is not needed.";
}

static void
tell_ignored(const Reader *reader, const Token *token)
{
	reader_tell(reader, NOTICE, token, "%s is ignored: it cannot change what is replicated here",
				asc_toupper(token->text, strlen(token->text)));
}

/* Skips an ignored parameter.  Its first argument may be any word, such as an alias "map". */
void
skip_parameter(Reader *reader)
{
	Lexer *lexer = &reader->lexer;
	int first_line = reader->keyword.line;

	lexer->skipping = true;
	for (bool first = true; !reader_at_end(reader); first = false)
	{
		bool free = (first || token_is_any(&lexer->previous, before_free_word)) &&
					lexer->token.line == first_line;

		if (!free && reader_at_next_parameter(reader))
			reader_expected(reader, "the end of the parameter",
							"Start each parameter on a line of its own.");
		lexer_take(lexer);
	}
	tell_ignored(reader, &reader->keyword);
	resetStringInfo(&reader->out);
}

static void
skip_parentheses(Reader *reader)
{
	Lexer *lexer = &reader->lexer;

	while (lexer->depth > 0)
	{
		if (reader_at_end(reader))
			reader_expected(reader, "\")\"", NULL);
		lexer_take(lexer);
	}
	lexer_take(lexer);
}

/* Options are plain words, so whatever else follows one is its argument. */
static bool
at_argument(const Reader *reader)
{
	const Token *token = &reader->lexer.token;
	const char *text = token->text;

	if (token->kind != TOKEN_WORD || text[0] == '@' || text[0] == '#')
		return false;
	return token_is_any(&reader->lexer.previous, before_free_word) ||
		   token_is_any(token, option_words) || (text[0] >= '0' && text[0] <= '9') ||
		   strpbrk(text, "'\"/\\%:.") != NULL;
}

void
skip_option(Reader *reader)
{
	Lexer *lexer = &reader->lexer;

	tell_ignored(reader, &lexer->token);
	lexer->skipping = true;
	lexer_take(lexer);
	while (lexer->token.kind == TOKEN_OPEN || at_argument(reader))
	{
		if (lexer->token.kind == TOKEN_OPEN)
			skip_parentheses(reader);
		else
			lexer_take(lexer);
	}
	lexer->skipping = false;
}

void
skip_keyword(Reader *reader)
{
	tell_ignored(reader, &reader->lexer.token);
	lexer_take(&reader->lexer);
}
