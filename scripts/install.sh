#!/bin/sh
# Installs `agents` from its release files, once their checksum is right.
#
#   sh install.sh [--prefix FOLDER] [FROM]
#
# FROM is the address or the folder that has the files. The prefix is ~/.local unless given.
set -eu

# `scripts/release --url` fills this in.
released_at=

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

wrong_usage() {
  fail "$1; the usage is: sh install.sh [--prefix FOLDER] [FROM]" 2
}

read_arguments() {
  from=$released_at
  prefix=${HOME:+$HOME/.local}
  while [ $# -gt 0 ]; do
    case $1 in
      --prefix)
        [ $# -gt 1 ] || wrong_usage "--prefix needs a folder"
        prefix=$2
        shift
        ;;
      -*) wrong_usage "there is no option $1" ;;
      *) from=$1 ;;
    esac
    shift
  done
  [ -n "$from" ] || wrong_usage "name the address or the folder of the release files"
  [ -n "$prefix" ] || wrong_usage "name a folder with --prefix"
  case $prefix in /*) ;; *) prefix=$PWD/$prefix ;; esac
}

fetch() {
  case $from in
    # Whoever can change the archive on its way can change the checksums too.
    http://*) fail "$from is not https, so its checksums would prove nothing" ;;
    https://*) curl --fail --silent --show-error --location --proto '=https' --url "${from%/}/$1" ;;
    *) cat -- "$from/$1" ;;
  esac >"$scratch/$1" || fail "cannot get $1 from $from"
}

check() {
  wanted=$(tr -d '\r' <"$scratch/SHA256SUMS" | sed -n "s/^\([0-9a-f]\{64\}\)  $1\$/\1/p")
  [ -n "$wanted" ] || fail "SHA256SUMS has no checksum of $1; nothing was installed"
  [ "$(sha256sum <"$scratch/$1")" = "$wanted  -" ] ||
    fail "$1 does not have the checksum in SHA256SUMS; nothing was installed"
}

# Each file is replaced in one step, and a server that runs keeps the program that it has.
place_files() {
  find . -type f | while read -r file; do
    mkdir -p "$prefix/${file%/*}" &&
      cp "$file" "$prefix/$file.new" &&
      mv -f "$prefix/$file.new" "$prefix/$file" || exit
  done
}

main() {
  read_arguments "$@"
  system=$(uname -sm)
  case $system in
    "Linux x86_64" | "Linux aarch64") name=agents-${system#* }-linux ;;
    *) fail "there is no release for $system, only for Linux on x86_64 and aarch64" ;;
  esac

  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM
  fetch SHA256SUMS
  fetch "$name.tar.gz"
  check "$name.tar.gz"
  tar -xzf "$scratch/$name.tar.gz" -C "$scratch"
  [ ! -e "$prefix/bin/agents" ] || is_upgrade=yes
  (cd "$scratch/$name" && place_files) || fail "cannot install in $prefix"

  version=$("$prefix/bin/agents" --version) || fail "$prefix/bin/agents does not run here"
  printf 'Installed %s as %s.\n' "$version" "$prefix/bin/agents"
  [ "$(command -v agents)" = "$prefix/bin/agents" ] ||
    printf 'Put %s first on your PATH.\n' "$prefix/bin"
  [ -z "$is_upgrade" ] || echo "If a server runs, \`agents server upgrade\` replaces it."
}

# This comes last, so that a download that is cut short does nothing.
is_upgrade=
main "$@"
