# shellcheck shell=bash
# What the scripts in this folder share. They run it from the top of the project.

# shellcheck disable=SC2034  # The scripts use it.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/librarian-ci

step() {
    printf '\n== %s (at %d s)\n' "$*" "$SECONDS"
    "$@"
}

# need PROGRAM [PACKAGE]: installs its Debian package if the program is missing.
need() {
    command -v "$1" >/dev/null && return
    local root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${2:-$1}"
}

# venv NAME REQUIREMENTS: makes $cache/NAME, unless it already holds those requirements.
venv() {
    local folder=$cache/$1
    cmp -s "$2" "$folder/installed.txt" && "$folder/bin/python" -c '' && return
    python3 -m venv --clear "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$2"
    cp "$2" "$folder/installed.txt"
}

# in_memory COMMAND...: runs it with its temporary files in memory, where the system has room.
# The tests flush thousands of files, and would spend much of their time waiting for the disk.
in_memory() {
    local free
    free=$(findmnt --noheadings --bytes --output AVAIL --options exec /dev/shm 2>/dev/null | tail -n 1) || true
    if [ "${free:-0}" -gt 2000000000 ]; then TMPDIR=/dev/shm "$@"; else "$@"; fi
}

# offline COMMAND...: runs it with a network of loopback alone, where the system allows that.
offline() {
    need ip iproute2
    if unshare --net true 2>/dev/null; then
        unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
    else
        "$@"
    fi
}

# install_agents FOLDER [LISTS]
install_agents() {
    need npm
    step .ci/agents/install "$@"
}

# test_agents FOLDER: runs the real-agent tests on the agents that are installed there.
test_agents() {
    LIBRARIAN_AGENTS=$1/bin LIBRARIAN_TOOLS=$(cd ../shared/tools && pwd) \
        step offline cargo test --locked --offline --test it -- --ignored ::real::
}
