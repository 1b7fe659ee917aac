# shellcheck shell=bash
# Installs the Debian packages that a script lacks.
# shellcheck source=scripts/lib/common.sh
source "${BASH_SOURCE[0]%/*}/common.sh"

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
	[[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

apt_update() {
	[[ ${apt_is_fresh-} ]] && return
	command -v apt-get >/dev/null || die "this needs Debian or Ubuntu"
	say "updating apt's package lists"
	as_root apt-get update -qq
	apt_is_fresh=1
}

# need_packages NAME...
need_packages() {
	local name missing=()

	for name; do
		is_installed "$name" || missing+=("$name")
	done
	((${#missing[@]})) || return 0
	say "installing ${missing[*]}"
	apt_update
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null ||
		die "could not install ${missing[*]}"
}

# need_programs_of PACKAGE SERVICE: for a package that would start a service, now and at each boot.
# Debian's packages start nothing that policy-rc.d refuses, but the machine may have its own.
need_programs_of() {
	local policy=/usr/sbin/policy-rc.d own_policy='' status=0

	is_installed "$1" && return
	if [[ ! -e $policy ]]; then
		own_policy=1
		printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$policy"
	fi
	(need_packages "$1") || status=$?
	[[ ! $own_policy ]] || as_root rm "$policy"
	((status == 0)) || exit "$status"
	as_root update-rc.d "$2" disable
	[[ $own_policy ]] || as_root invoke-rc.d --quiet "$2" stop >/dev/null
}
