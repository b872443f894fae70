# shellcheck shell=bash
# What the scripts in this folder share. They run it from the top of the project.

# shellcheck disable=SC2034  # The scripts use it.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/librarian-ci

step() {
    printf '\n== %s\n' "$*"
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
