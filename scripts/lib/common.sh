# shellcheck shell=bash
# What all the scripts share: paths, a private work folder, and a user to run servers as.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
umask 022

# The caller's connection settings must not lead any client to another server.
for variable in $(compgen -e | grep '^PG[A-Z]'); do
	unset "$variable"
done

# Templates of data directories outlive a run. Root's home is closed to the servers' user.
# shellcheck disable=SC2034
if ((EUID == 0)); then
	cache=${DDLGATE_CACHE:-/var/cache/ddlgate}
else
	cache=${DDLGATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ddlgate}
fi

say() {
	printf '== %s\n' "$*"
}

die() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
	exit 1
}

# Prints the comment that opens the running script.
usage() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# PostgreSQL refuses to run as root.
as_server() {
	if ((EUID == 0)); then
		setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env HOME="$work" "$@"
	else
		env "$@"
	fi
}

give_to_server() {
	((EUID != 0)) || chown -R "nobody:$(id -g nobody)" "$@"
}

# Makes $work, which is removed at exit unless keep_work is set. Its servers are always stopped.
make_work() {
	work=$(realpath "$(mktemp -d "${TMPDIR:-/tmp}/ddlgate.XXXXXX")")
	chmod 755 "$work"
	trap clean_up EXIT
	trap 'exit 130' INT TERM HUP
}

clean_up() {
	local pid_file pid

	while read -r pid_file; do
		pid=$(head -n 1 "$pid_file" 2>/dev/null) || continue
		if [[ $(readlink "/proc/$pid/cwd") == "${pid_file%/*}" ]]; then
			kill -QUIT "$pid" && timeout 10 tail --pid="$pid" -s 0.05 -f /dev/null
		fi || true
	done < <(find "$work" -name postmaster.pid 2>/dev/null)
	[[ ${keep_work-} ]] || rm -rf "$work"
}

# copy_checkout DIR: the project's files as they are now, without build products.
copy_checkout() {
	mkdir -p "$1"
	tar -C "$root" --exclude=.git --exclude='*.[od]' --exclude='*.so' --exclude=./build \
		--exclude=./tmp_check --exclude='./ddlgate--*.sql' --mode=a+rX -cf - . |
		tar -C "$1" --no-same-owner -xf -
}

# server_settings BINDIR: what a source needs in postgresql.conf.
server_settings() {
	echo "shared_preload_libraries = 'ddlgate'"
	echo "wal_level = logical"
	if [[ $("$1/postgres" --describe-config) == *output_plugin_libraries* ]]; then
		echo "output_plugin_libraries = 'pgoutput, ddlgate'"
	fi
}
