# shellcheck shell=bash
# Finds or installs a PostgreSQL version, and stages private copies of it.
#
# Debian's PostgreSQL finds its files relative to its own program, so a copy under another root is
# a whole installation. conda-forge's does not, and is unpacked anew each time. ddlgate is installed
# into these; the machine's own PostgreSQL is never written to.
# shellcheck source=scripts/lib/packages.sh
source "${BASH_SOURCE[0]%/*}/packages.sh"

apt_offers() {
	is_installed "$1" && return
	apt_update
	[[ $(LC_ALL=C apt-cache policy "$1") == *Candidate:\ [0-9]* ]]
}

# Sets $debian_version to the newest supported version that is installed, or else that apt has.
find_debian_version() {
	local check

	for check in is_installed apt_offers; do
		for debian_version in 18 17 16 15; do
			"$check" "postgresql-$debian_version" && return
		done
	done
	die "apt has no PostgreSQL 15 to 18; see https://wiki.postgresql.org/wiki/Apt"
}

# Debian's server package creates and starts a cluster, unless told not to.
install_from_apt() {
	local conf=/etc/postgresql-common/createcluster.d/ddlgate.conf status=0

	if ! is_installed "postgresql-$1"; then
		need_packages postgresql-common
		as_root mkdir -p "${conf%/*}"
		echo "create_main_cluster = false" | as_root tee "$conf" >/dev/null
		(need_packages "postgresql-$1") || status=$?
		as_root rm "$conf"
		((status == 0)) || exit "$status"
	fi
	need_packages "postgresql-server-dev-$1" libssl-dev
}

# copy_from_apt VERSION ROOT: sets $bindir.
copy_from_apt() {
	local pg_config=/usr/lib/postgresql/$1/bin/pg_config stage=$2 part path

	install_from_apt "$1"
	mkdir -p "$stage"
	for part in bindir pkglibdir sharedir; do
		cp -R --no-dereference --parents "$("$pg_config" "--$part")" "$stage"
	done
	for part in includedir libdir; do
		path=$("$pg_config" "--$part")
		mkdir -p "$stage${path%/*}"
		ln -s "$path" "$stage$path"
	done
	bindir=$stage${pg_config%/*}
}

# create_from_conda VERSION PREFIX: sets $bindir.
create_from_conda() {
	local prefix=$2

	command -v micromamba >/dev/null ||
		die "apt has no PostgreSQL $1; install micromamba, or see https://wiki.postgresql.org/wiki/Apt"
	say "installing PostgreSQL $1 from conda-forge in $prefix"
	micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "postgresql=$1" >/dev/null

	# These builds assume conda's own compiler, which is newer, and its C library, which is older.
	sed -i -e 's/^CC = .*/CC = gcc/' -e 's/-Wmissing-variable-declarations//' \
		"$prefix/lib/pgxs/src/Makefile.global"
	echo '#include <locale.h>' >"$prefix/include/xlocale.h"
	bindir=$prefix/bin
}

# stage_postgres VERSION ROOT: makes a private installation without ddlgate, and sets $bindir.
stage_postgres() {
	local libraries shared

	[[ $1 == 1[5-8] ]] || die "ddlgate supports PostgreSQL 15 to 18, not $1"
	need_packages gcc make libc6-dev
	if apt_offers "postgresql-$1"; then copy_from_apt "$@"; else create_from_conda "$@"; fi

	libraries=$("$bindir/pg_config" --pkglibdir)
	shared=$("$bindir/pg_config" --sharedir)
	[[ $libraries == "$2"/* && $shared == "$2"/* ]] || die "the copy of PostgreSQL in $2 is not private"
	rm -f "$libraries/ddlgate.so" "$shared"/extension/ddlgate{.control,--*}
}

# install_ddlgate BINDIR [MAKE_ARGUMENT...]: builds in a copy, leaving the checkout clean.
install_ddlgate() {
	local build

	say "building ddlgate for $("$1/pg_config" --version)"
	build=$(mktemp -d "$work/build.XXXXXX")
	copy_checkout "$build"
	make -s -j "${JOBS:-$(nproc)}" -C "$build" install PG_CONFIG="$1/pg_config" "${@:2}"
}
