/*
 * registration.c
 *		Asking the postmaster for a worker.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "worker/registration.h"

BackgroundWorker
worker_definition(const char *type, const char *function)
{
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "ddlgate",
	};

	strlcpy(worker.bgw_name, type, BGW_MAXLEN);
	strlcpy(worker.bgw_type, type, BGW_MAXLEN);
	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	return worker;
}

bool
worker_launch_replicat(Oid database, const char *name)
{
	BackgroundWorker worker = worker_definition("ddlgate replicat", "ddlgate_replicat_main");

	snprintf(worker.bgw_name, BGW_MAXLEN, "ddlgate replicat %s", name);
	strlcpy(worker.bgw_extra, name, BGW_EXTRALEN);
	worker.bgw_main_arg = ObjectIdGetDatum(database);
	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

BackgroundWorkerHandle *
worker_launch_lane(const char *replicat, dsm_handle board, int number)
{
	BackgroundWorker worker = worker_definition("ddlgate apply worker", "ddlgate_lane_main");
	BackgroundWorkerHandle *handle;

	snprintf(worker.bgw_name, BGW_MAXLEN, "ddlgate apply worker %s", replicat);
	worker.bgw_extra[0] = (char) number;
	worker.bgw_main_arg = UInt32GetDatum(board);
	worker.bgw_notify_pid = MyProcPid;
	return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}

BackgroundWorkerHandle *
worker_launch_maintenance(Oid database)
{
	BackgroundWorker worker =
		worker_definition("ddlgate maintenance worker", "ddlgate_maintenance_main");
	BackgroundWorkerHandle *handle;

	worker.bgw_main_arg = ObjectIdGetDatum(database);
	worker.bgw_notify_pid = MyProcPid;
	return RegisterDynamicBackgroundWorker(&worker, &handle) ? handle : NULL;
}
