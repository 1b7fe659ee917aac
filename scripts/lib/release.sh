# shellcheck shell=bash
# Builds the last release from the repository's history, for t/upgrade.pl to upgrade from.
# shellcheck source=scripts/lib/postgres.sh
source "${BASH_SOURCE[0]%/*}/postgres.sh"

release_commit=9572133

# install_release BINDIR
install_release() {
	local build

	need_packages git
	git -C "$root" cat-file -e "$release_commit^{commit}" 2>/dev/null ||
		die "t/upgrade.pl needs commit $release_commit; use a full clone, or run git fetch --unshallow"
	say "building release $release_commit for $("$1/pg_config" --version)"
	build=$(mktemp -d "$work/build.XXXXXX")
	git -C "$root" archive "$release_commit" | tar -C "$build" --no-same-owner -xf -
	make -s -j "${JOBS:-$(nproc)}" -C "$build" install PG_CONFIG="$1/pg_config" COPT=-O0

	# A server finds this script from when the new package is installed, even before its restart.
	cat "$root"/src/sql/1.1/*.sql >"$("$1/pg_config" --sharedir)/extension/ddlgate--1.0--1.1.sql"
}
