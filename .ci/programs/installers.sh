#!/usr/bin/env bash
# The tools that build the packages, and two places to install them: a Debian root and wine.
set -euo pipefail
. "$(dirname "$0")/../debian.sh"

root="$PROGRAMS/installers"
mkdir -p "$root" "$PROGRAMS/bin"

tools="$root/tools"
unpack "$tools" binutils-mingw-w64-x86-64 debootstrap libarchive-tools msitools rpm wixl
for program in bsdtar msibuild msiinfo wixl wixl-heat x86_64-w64-mingw32-{as,ld}; do
  expose "$tools" "usr/bin/$program"
done
for program in rpm rpmbuild; do
  expose "$tools" "usr/bin/$program" RPM_CONFIGDIR="$tools/usr/lib/rpm"
done

unpack "$root/systemd" systemd-container
expose "$root/systemd" usr/bin/systemd-nspawn

wine="$root/wine"
unpack "$wine" wine64 libwine libz-mingw-w64
# Debian's script looks for the server in /usr.
ln -sf wineserver64 "$wine/usr/lib/wine/wineserver"
# Wine loads a library from its own folder only if the header says that it is built in.
zlib=$(echo "$wine"/usr/lib/*/wine/x86_64-windows)/zlib1.dll
cp "$wine/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
printf 'Wine builtin DLL' | dd of="$zlib" bs=32 seek=2 conv=notrunc,sync status=none
AS=wine expose "$wine" usr/lib/wine/wine64
expose "$wine" usr/lib/wine/wineserver

# A laptop with no Python. It is kept as an archive, so that no search of the checkout enters it,
# and made in a mount namespace, so that an interrupted run leaves nothing mounted.
if [ ! -e "$root/debian.tar" ]; then
  scratch=$(mktemp -d)
  trap 'rm -rf --one-file-system "$scratch"' EXIT
  log=$(DEBOOTSTRAP_DIR="$tools/usr/share/debootstrap" timeout 900 unshare --mount \
    "$tools/usr/sbin/debootstrap" --variant=minbase \
    --include=systemd,systemd-sysv,dbus,rpm bookworm "$scratch/root" 2>&1) ||
    { echo "$log" | tail -30 >&2; exit 1; }
  tar -C "$scratch/root" --exclude='./dev/*' --exclude='*.deb' -cf "$root/debian.part" .
  mv "$root/debian.part" "$root/debian.tar"
fi

linters=(actionlint=1.7.12 shellcheck=0.11.0 docker-compose=5.5.1)
if [ "$(cat "$root/linters/installed" 2>/dev/null)" != "${linters[*]}" ]; then
  rm -rf "$root/linters"
  micromamba create --quiet --yes --root-prefix "$root/mamba" --prefix "$root/linters" \
    --override-channels --channel conda-forge "${linters[@]}"
  rm -rf "$root/mamba"
  echo "${linters[*]}" >"$root/linters/installed"
fi
ln -sf "$root/linters/bin/"{actionlint,shellcheck,docker-compose} "$PROGRAMS/bin/"
