#!/bin/sh
# Runs in a bare Debian, as a user. It installs the files in /files in each way that is named, and
# has each installed program run a session and a sandbox. `.ci/release` sets that up.
set -eu

use() {
  agents new -n plain -a shell --prompt 'expr 6000 + 42'
  agents wait plain --text 6042 --timeout 120

  mkdir "$HOME/project"
  echo secret >"$HOME/outside"
  # shellcheck disable=SC2016
  agents new -n boxed -a shell --sandbox bwrap -C "$HOME/project" \
    --prompt "cat $HOME/outside >seen"'; expr 7000 + $?'
  agents wait boxed --text 7001 --timeout 120
  [ -f "$HOME/project/seen" ] && [ ! -s "$HOME/project/seen" ] || exit 1

  agents server upgrade
  agents send plain 'expr 8000 + 42'
  agents wait plain --text 8042 --timeout 120
  agents server stop
}

if command -v cargo || command -v cc; then exit 1; fi
for way; do
  HOME=$(mktemp -d)
  export HOME PATH="$HOME/.local/bin:/usr/bin:/bin" SHELL=/bin/sh LANG=C.UTF-8
  cd
  set -- /files/*"$(uname -m)".whl
  case $way in
    folder) sh /files/install.sh /files ;;
    https) curl -fsS --retry 5 --retry-connrefused https://localhost/install.sh | sh -s https://localhost ;;
    # It complains that it cannot upgrade its own pip, and goes on.
    pipx) pipx install "$1" --pip-args=--no-index ;;
    uv) /opt/uv tool install --offline "$1" ;;
  esac
  use
  case $way in folder | https)
    grep -q 'SS agents server upgrade' .local/share/man/man1/agents.1
    bash -c '. .local/share/bash-completion/completions/agents; complete -p agents'
    ;;
  esac
  echo "passed: $way on $(uname -m)"
done
