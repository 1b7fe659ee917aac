# shellcheck shell=bash
# Runs test files against an installation, in a copy of the checkout that the servers' user owns.
# shellcheck source=scripts/lib/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh"

# run_regress BINDIR FILE...
run_regress() {
	local bindir=$1 names=("${@:2}")

	names=("${names[@]##*/}")
	{
		server_settings "$bindir"
		echo "fsync = off"
	} >"$work/regress.conf"
	as_server "$PG_REGRESS" --bindir="$bindir" --temp-instance=tmp_regress \
		--temp-config="$work/regress.conf" --no-locale --encoding=UTF8 \
		--dbname=contrib_regression "${names[@]%.sql}" && return
	head -n 200 regression.diffs || tail -n 20 log/postmaster.log
	return 1
}

# Prints the ends of failed tests' logs. A test that passed has removed its data directories.
show_failed_logs() {
	local log

	for log in tmp_check/log/*.log; do
		[[ -d tmp_check/t_$(basename "$log" .log)_data ]] || continue
		say "the end of $PWD/$log"
		tail -n 15 "$log" | cut -c 1-300
	done
	for log in tmp_check/log/regress_log_*; do
		compgen -G "tmp_check/t_${log##*/regress_log_}_*" >/dev/null || continue
		say "the end of $PWD/$log"
		grep -v '^\(\[.*)\)\? *\(ok \|#\|waiting for \|server st\)' "$log" | tail -n 10 | cut -c 1-300
	done
}

# run_tap FILE...
run_tap() {
	local modules

	# conda-forge leaves out PostgreSQL::Test::Cluster, but Debian's drives every version.
	modules=$(find "$pgxs_tests/perl" /usr/lib/postgresql/1[5-8]/lib/pgxs/src/test/perl \
		-maxdepth 0 -print -quit 2>/dev/null || true)
	mkdir -p "$cache/templates"
	give_to_server "$cache/templates"
	as_server DDLGATE_TEMPLATES="$cache/templates" TESTLOGDIR=tmp_check/log \
		PG_TEST_TIMEOUT_DEFAULT="${PG_TEST_TIMEOUT_DEFAULT:-60}" \
		prove --timer --jobs "${JOBS:-2}" -I t/lib -I "$modules" "$@" && return
	show_failed_logs
	return 1
}

# run_suite BINDIR FILE...: files are named from the top of the checkout.
run_suite() {
	local bindir=$1 file regress=() tap=() pgxs_tests copy

	for file in "${@:2}"; do
		if [[ $file == *.sql ]]; then regress+=("$file"); else tap+=("$file"); fi
	done
	pgxs_tests=$(dirname "$("$bindir/pg_config" --pgxs)")/../test
	copy=$(mktemp -d "$work/t.XXX")
	copy_checkout "$copy"
	give_to_server "$copy"
	(
		cd "$copy" || exit
		export PATH=$bindir:$PATH TMPDIR=$copy PG_REGRESS=$pgxs_tests/regress/pg_regress
		failed=0
		((${#regress[@]} == 0)) || run_regress "$bindir" "${regress[@]}" || failed=1
		((${#tap[@]} == 0)) || run_tap "${tap[@]}" || failed=1
		exit "$failed"
	) && return
	keep_work=1
	say "failed; logs and results are kept in $copy"
	return 1
}
