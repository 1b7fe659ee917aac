# shellcheck shell=bash
# Builds ddlgate with AddressSanitizer and UBSan, for a server that was built without them.
# shellcheck source=scripts/lib/postgres.sh
source "${BASH_SOURCE[0]%/*}/postgres.sh"

# install_sanitized BINDIR
install_sanitized() {
	# Fortified calls bypass ASan, and gcc misjudges object sizes in instrumented code.
	install_ddlgate "$1" \
		COPT="-O1 -g -fsanitize=address,undefined -Wp,-U_FORTIFY_SOURCE -Wno-stringop-overflow"
	mkdir -p "$work/reports"
	give_to_server "$work/reports"

	# Left to itself, ASan starts inside libp11-kit's newlocale() call, and deadlocks on its lock.
	gcc -shared -fPIC -fsanitize=address -Wl,-z,initfirst -o "$1/start_asan.so" -x c - <<<'int unused;'

	# ASan's runtime must be the first library of the process. Its leak check is off because a
	# server frees nothing at exit; its quarantine is small so that memory tests still mean something.
	# The server keeps the wrapper's name, which is what pg_ctl restart runs.
	mv "$1/postgres" "$1/postgres.real"
	cat >"$1/postgres" <<-SCRIPT
		#!/bin/bash
		export LD_PRELOAD=$(gcc -print-file-name=libasan.so):$1/start_asan.so
		export ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=4:abort_on_error=1:log_path=$work/reports/asan
		export UBSAN_OPTIONS=print_stacktrace=1:halt_on_error=1:abort_on_error=1
		exec -a $1/postgres $1/postgres.real "\$@"
	SCRIPT
	chmod +x "$1/postgres"
}

# UBSan reports in the server's log, and its abort fails the test. ASan's reports are files.
check_sanitizer_reports() {
	compgen -G "$work/reports/*" >/dev/null || return 0
	head -n 40 "$work"/reports/*
	keep_work=1
	return 1
}
