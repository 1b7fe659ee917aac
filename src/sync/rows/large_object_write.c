/*
 * large_object_write.c
 *		Making the target's copy of one large object.
 *
 * A large object has no code, and none runs while it is made.  So it is harmless if its owner is a
 * superuser only on the target: that role could read it anyway, and nothing acts with its rights.
 *
 * The ACL is stored whole.  GRANT would lock each object, depend on the order of grant options, and
 * leave in place what the target's default privileges have added.  Under run_as that role is the
 * owner and the only grantor, so the ACL is one that it could have made itself.
 *
 * The descriptors are those of lo_open(), since the server cleans up after no others on an error.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_largeobject.h"
#include "catalog/pg_largeobject_metadata.h"
#include "catalog/pg_type.h"
#include "commands/comment.h"
#include "libpq/libpq-fs.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "sync/rows/large_object_write.h"

#define HOW_TO_LEAVE_OUT "add EXCLUDE OBJTYPE 'LARGE OBJECT' to the replicat's DDL parameter"

static Oid
find_role(const Applier *applier, const LargeObject *object, const char *name)
{
	bool is_owner = strcmp(name, object->owner) == 0;
	Oid role = is_owner && OidIsValid(applier->run_as) ? applier->run_as : get_role_oid(name, true);

	if (!OidIsValid(role))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT), errmsg("role \"%s\" does not exist", name),
			is_owner ? errdetail("It owns large object %u on the source.", object->id)
					 : errdetail("It has privileges on large object %u on the source.", object->id),
			errhint("Create the role on the target, or %s, and call "
					"ddlgate.start_replicat('%s').",
					HOW_TO_LEAVE_OUT, applier->name));
	return role;
}

static AclItem
item_of(const Applier *applier, const LargeObject *object, const LargeObjectGrant *grant)
{
	AclMode right = strcmp(grant->privilege, "SELECT") == 0 ? ACL_SELECT : ACL_UPDATE;
	AclItem item = {0};

	if (right == ACL_UPDATE && strcmp(grant->privilege, "UPDATE") != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("privilege %s on large object %u is not known here", grant->privilege,
					   object->id));
	item.ai_grantee = grant->grantee ? find_role(applier, object, grant->grantee) : ACL_ID_PUBLIC;
	item.ai_grantor =
		OidIsValid(applier->run_as) ? applier->run_as : find_role(applier, object, grant->grantor);
	ACLITEM_SET_PRIVS_GOPTIONS(item, right, grant->is_grantable ? right : ACL_NO_RIGHTS);
	return item;
}

/* NULL for the built-in privileges. */
static Acl *
acl_of(const Applier *applier, const LargeObject *object)
{
	AclItem *items;
	Datum *elements;
	int count = 0;
	int16 length;
	bool by_value;
	char alignment;

	if (object->grants == NIL)
		return object->has_acl ? make_empty_acl() : NULL;
	items = palloc0(list_length(object->grants) * sizeof(AclItem));
	elements = palloc(list_length(object->grants) * sizeof(Datum));
	foreach_ptr (const LargeObjectGrant, grant, object->grants)
	{
		AclItem item = item_of(applier, object, grant);
		int at = 0;

		while (at < count &&
			   (items[at].ai_grantee != item.ai_grantee || items[at].ai_grantor != item.ai_grantor))
			at++;
		item.ai_privs |= items[at].ai_privs;
		items[at] = item;
		elements[at] = PointerGetDatum(&items[at]);
		count = Max(count, at + 1);
	}
	get_typlenbyvalalign(ACLITEMOID, &length, &by_value, &alignment);
	return construct_array(elements, count, ACLITEMOID, length, by_value, alignment);
}

static void
replace_acl(Relation catalog, HeapTuple tuple, const Acl *old, const Acl *acl)
{
	const FormData_pg_largeobject_metadata *form = (Form_pg_largeobject_metadata) GETSTRUCT(tuple);
	int column = Anum_pg_largeobject_metadata_lomacl;
	Datum value = PointerGetDatum(acl);
	bool isnull = acl == NULL;
	Oid *old_roles;
	Oid *roles;
	int old_count = aclmembers(old, &old_roles);
	int count = aclmembers(acl, &roles);

	CatalogTupleUpdate(
		catalog, &tuple->t_self,
		heap_modify_tuple_by_cols(tuple, RelationGetDescr(catalog), 1, &column, &value, &isnull));
	updateAclDependencies(LargeObjectRelationId, form->oid, 0, form->lomowner, old_count, old_roles,
						  count, roles);
}

static void
set_acl(Oid id, const Acl *acl)
{
	Relation catalog = table_open(LargeObjectMetadataRelationId, RowExclusiveLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	Datum old;
	bool isnull;

	ScanKeyInit(&key, Anum_pg_largeobject_metadata_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(id));
	scan = systable_beginscan(catalog, LargeObjectMetadataOidIndexId, true, NULL, 1, &key);
	tuple = systable_getnext(scan);
	if (tuple == NULL)
		elog(ERROR, "large object %u is missing after its creation", id);
	old = heap_getattr(tuple, Anum_pg_largeobject_metadata_lomacl, RelationGetDescr(catalog),
					   &isnull);
	if (!isnull || acl != NULL)
		replace_acl(catalog, tuple, isnull ? NULL : DatumGetAclP(old), acl);
	systable_endscan(scan);
	table_close(catalog, NoLock);
}

int
large_object_create(const Applier *applier, const LargeObject *object)
{
	Oid owner = find_role(applier, object, object->owner);
	Oid worker;
	int security;
	Datum descriptor;

	if (LargeObjectExists(object->id))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
				errmsg("the target already has a large object with OID %u", object->id),
				errdetail("The initial load would copy the source's under that OID."),
				errhint("Remove it with lo_unlink(), or %s, and call ddlgate.start_replicat('%s').",
						HOW_TO_LEAVE_OUT, applier->name));

	/* Rights are checked when it is opened, so the owner must have them until then. */
	GetUserIdAndSecContext(&worker, &security);
	SetUserIdAndSecContext(owner,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_RESTRICTED_OPERATION);
	DirectFunctionCall1(be_lo_create, ObjectIdGetDatum(object->id));
	set_acl(object->id, NULL);
	CommandCounterIncrement();
	descriptor =
		DirectFunctionCall2(be_lo_open, ObjectIdGetDatum(object->id), Int32GetDatum(INV_WRITE));
	if (object->has_acl)
		set_acl(object->id, acl_of(applier, object));
	if (object->comment != NULL)
		CreateComments(object->id, LargeObjectRelationId, 0, object->comment);
	SetUserIdAndSecContext(worker, security);
	return DatumGetInt32(descriptor);
}

void
large_object_write(int descriptor, int64 offset, const char *data, int length)
{
	/* An empty page is what lo_truncate() leaves to mark the end of an object. */
	if (length == 0)
	{
		DirectFunctionCall2(be_lo_truncate64, Int32GetDatum(descriptor), Int64GetDatum(offset));
		return;
	}
	DirectFunctionCall3(be_lo_lseek64, Int32GetDatum(descriptor), Int64GetDatum(offset),
						Int32GetDatum(SEEK_SET));
	DirectFunctionCall2(be_lowrite, Int32GetDatum(descriptor),
						PointerGetDatum(cstring_to_text_with_len(data, length)));
}

void
large_object_close(int descriptor)
{
	DirectFunctionCall1(be_lo_close, Int32GetDatum(descriptor));
}

void
large_object_remove(const Applier *applier, Oid id)
{
	Oid worker;
	int security;

	GetUserIdAndSecContext(&worker, &security);
	if (OidIsValid(applier->run_as))
		SetUserIdAndSecContext(applier->run_as, security | SECURITY_LOCAL_USERID_CHANGE);
	DirectFunctionCall1(be_lo_unlink, ObjectIdGetDatum(id));
	SetUserIdAndSecContext(worker, security);
}
