# shellcheck shell=bash
# Debian's programs, unpacked under $PROGRAMS. Nothing is installed: no package script runs, so
# nothing on this machine is upgraded, removed, started or configured.

# unpack ROOT PACKAGE...: put the packages in ROOT, with what they need and the machine lacks.
unpack() (
  root=$1
  shift
  [ "$(cat "$root/unpacked" 2>/dev/null)" = "$*" ] && exit 0
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  chmod 755 "$scratch"
  mkdir -p "$scratch"/{lists,archives}/partial
  # With lists of its own, and without the machine's hooks, apt writes nothing outside $scratch.
  echo '#clear APT::Update; #clear DPkg;' >"$scratch/apt.conf"
  apt=(apt-get -qq -c "$scratch/apt.conf" -o Dir::State::Lists="$scratch/lists"
    -o Dir::Cache="$scratch" -o Debug::NoLocking=true -o Acquire::Retries=3)
  "${apt[@]}" update --error-on=any
  plan=$("${apt[@]}" install --simulate --reinstall --no-install-recommends "$@")
  mapfile -t needed < <(awk '$1 == "Inst" { print $2 }' <<<"$plan")
  # A C library works only with its own loader, and programs start with the machine's.
  if [[ " ${needed[*]} " == *" libc6 "* ]]; then
    echo "$* need a newer libc6 than this machine has. Upgrade it, and run this again." >&2
    exit 1
  fi
  (cd "$scratch/archives" && "${apt[@]}" -o APT::Sandbox::User="$(id -un)" download "${needed[@]}")
  rm -rf "$root"
  mkdir -p "$root"
  for archive in "$scratch"/archives/*.deb; do dpkg-deb --extract "$archive" "$root"; done
  echo "$*" >"$root/unpacked"
)

# expose ROOT PATH [VARIABLE=VALUE...]: put ROOT's program in $PROGRAMS/bin, with ROOT's libraries.
expose() {
  local root=$1 program=$1/$2 libraries
  local command="$PROGRAMS/bin/${AS:-${2##*/}}"
  shift 2
  [ -x "$program" ] || { echo "$program was not unpacked." >&2; return 1; }
  libraries=$(find "$root" -name 'lib*.so*' -printf '%h\n' | sort -u | paste -sd:)
  mkdir -p "$PROGRAMS/bin"
  printf '#!/usr/bin/env bash\nexec env %s"$@"\n' \
    "$(printf '%q ' "LD_LIBRARY_PATH=$libraries" "$@" "$program")" >"$command.part"
  chmod +x "$command.part"
  # A rename, because the old command may be a link to the machine's own.
  mv "$command.part" "$command"
}
