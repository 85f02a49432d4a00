# shellcheck shell=bash
# What the scripts share. They run as root, in a clone that may belong to someone else.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH=$PATH:/usr/sbin:/sbin
export PYTHONDONTWRITEBYTECODE=1

die() {
  echo "scripts/${0##*/}: $*" >&2
  exit 1
}

step() {
  printf '\n==> %s\n' "$*"
}

# Prints the comment at the top of the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

require_root() {
  ((EUID == 0)) || die "$1 needs root; run it again with sudo"
}

# Runs a command in the clone as the clone's owner, who can then rebuild or delete what it made.
as_owner() (
  cd "$root" || exit
  owner=$(stat --format=%U .)
  if ((EUID == 0)) && [[ $owner != root ]] && runuser -u "$owner" -- test -w "$root" 2>/dev/null; then
    runuser -u "$owner" -- "$@"
  else
    "$@"
  fi
)

build() {
  as_owner cmake --preset "$1"
  as_owner cmake --build --preset "$1"
}
