#!/usr/bin/env bash
# Prints a value for measure.py's NODE: Debian 13's Node for aarch64, riscv64 or arm under QEMU. Its V8
# is 11.3, without SIMD on RISC-V. It needs Debian's apt, and the QEMU that scripts/test-foreign uses.
set -euo pipefail

architecture=${1:?usage: foreign-node.sh aarch64|riscv64|arm}
declare -rA debian_names=([aarch64]=arm64 [riscv64]=riscv64 [arm]=armhf)
debian_name=${debian_names[$architecture]}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/updraft-foreign
root=$cache/node-$architecture
if [[ ! -d $root/files ]]; then
    mkdir -p "$root/lists/partial" "$root/archives/partial"
    cd "$root"
    touch status
    mirror=$(awk '/^URIs:/ { print $2; exit }' /etc/apt/sources.list.d/debian.sources)
    keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "deb [arch=$debian_name signed-by=$keyring] $mirror trixie main" >sources.list
    options=(-qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status"
        -o "Dir::Cache=$PWD" -o "Dir::Cache::Archives=$PWD/archives" -o "APT::Sandbox::User=$(id -un)"
        -o "APT::Architecture=$debian_name" -o "APT::Architectures=$debian_name")
    apt-get "${options[@]}" update >&2
    apt-get "${options[@]}" install -y --download-only --no-install-recommends nodejs >&2
    unpacked=$(mktemp -d)
    find archives -name '*.deb' -exec dpkg -x {} "$unpacked" \;
    ln -s usr/lib "$unpacked/lib"
    mv "$unpacked" files
fi
echo "$(PATH=$cache/qemu/usr/bin:$PATH command -v "qemu-$architecture") -L $root/files $root/files/usr/bin/node"
