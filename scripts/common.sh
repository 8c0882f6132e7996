# shellcheck shell=bash
# What the set-up scripts share. Sourcing it moves to the top of the tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
	if ((EUID == 0)); then
		"$@"
	else
		sudo "$@"
	fi
}

apt_get() {
	as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

# Print the packages of the given groups that this machine lacks.
missing_packages() {
	local group package program
	while read -r group package program; do
		[[ " $* " == *" $group "* ]] || continue
		[[ $program ]] && command -v "$program" >/dev/null && continue
		[[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
			echo "$package"
	done < <(cat scripts/packages*.txt)
}

update_package_lists() {
	[[ ${package_lists_updated:-} ]] || apt_get update
	package_lists_updated=yes
}

# Install what is missing of the given groups of scripts/packages.txt.
install_packages() {
	local missing
	mapfile -t missing < <(missing_packages "$@")
	((${#missing[@]})) || return 0
	echo "Installing ${missing[*]}"
	update_package_lists
	apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Fetch the tests' real inputs in the background, until finish_downloads.
start_downloads() {
	scripts/fetch-input --have-all && return
	echo "Downloading real inputs (700 MB, once)"
	update_package_lists
	scripts/fetch-input --all &
	downloads=$!
}

finish_downloads() {
	[[ -z ${downloads:-} ]] || wait "$downloads"
}

# Configure and build in directory $1. Further arguments go to CMake.
build() {
	local directory=$1 generator=(-G Ninja)
	shift
	[[ -e $directory/CMakeCache.txt ]] && generator=()
	cmake -S . -B "$directory" "${generator[@]}" --log-level=WARNING "$@"
	cmake --build "$directory" --parallel "$(nproc)"
}

run_tests() {
	ctest --test-dir "$1" --output-on-failure --no-tests=error "${@:2}"
}
