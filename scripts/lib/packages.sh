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
