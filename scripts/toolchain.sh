# shellcheck shell=bash
# What the scripts for other targets share. Each sources this from the project's root.

readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/updraft-foreign

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

apt_install() {
    have apt-get || fail "please install the equivalent of Debian's $*"
    local sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
}

# Takes the standard library from rustup, or else has cargo build it from conda-forge's sources.
# Sets `cargo_flags` for the target.
set_up_rust() {
    local target=$1
    cargo_flags=(--target "$target")
    [[ -d $(rustc --print target-libdir --target "$target") ]] && return
    local version sources
    version=$(rustc --version | cut -d' ' -f2)
    sources=$cache/rust-$version
    if [[ ! -d $sources ]]; then
        have rustup && rustup target add "$target" && return
        have micromamba || fail "please install Rust's standard library for $target"
        micromamba create --yes --quiet --prefix "$sources" --channel conda-forge --no-deps \
            "rust-src=$version"
    fi
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$sources/lib/rustlib/src/rust/library
    cargo_flags+=(-Zbuild-std)
}

# For the tests whose guests are written in Rust.
set_up_guests() {
    if [[ ! -d $(rustc --print target-libdir --target wasm32-wasip2) ]]; then
        have rustup || fail "please install Rust's standard library for wasm32-wasip2"
        rustup target add wasm32-wasip2
    fi
    have openssl || apt_install openssl
}
