#!/bin/sh
set -eu
bin=${KEELSON_BIN_DIR:-/usr/local/bin}
work=$(mktemp -d "$PWD/keelson.XXXXXX")
trap 'rm -rf "$work"' EXIT
trap 'exit 143' HUP INT TERM

fail() { printf 'keelson: %s (exit %s): %s\n' "$2" "$1" "$3" >&2; exit "$1"; }
decode() { printf %s "$1" | base64 -d; }
digest() { sha256sum <"$1" | cut -c-64; }
prepare_curl() { :; }
# A URL may hold a token, so curl reads it as a config: ps shows arguments.
url_config() { printf 'url = "%s"\n' "$(printf %s "$1" | tr -d '\r\n' | sed 's/[\\"]/\\&/g')"; }

# fetch WHAT URL SHA256 FILE. An answer of "not found" or "forbidden" is final; anything else may heal.
fetch() {
  tries=0
  until status=$(prepare_curl; url_config "$2" | curl -fgsSL --proto =http,https --connect-timeout 15 --speed-limit 1024 --speed-time 60 \
    -w '%{http_code}' -o "$4" -K - 2>"$work/error"); do
    tries=$((tries + 1))
    case $status in 408 | 429) ;; 4??) tries=40 ;; esac
    [ $tries -lt 40 ] || fail 31 download-failed "$1 could not be fetched from ${2%%\?*}: $(head -n 1 "$work/error")"
    sleep $((tries < 5 ? tries : 5))
  done
  [ -z "$3" ] || [ "$(digest "$4")" = "$3" ] ||
    fail 31 digest-mismatch "$1 from ${2%%\?*} has SHA-256 $(digest "$4"), expected $3"
}

# install_agent BASE FILE SHA256. BASE may end in a SAS token.
install_agent() {
  [ ! -f "$bin/agent" ] || [ "$(digest "$bin/agent")" != "$3" ] || return 0
  base=${1%%\?*}
  fetch "the agent" "${base%/}/$2${1#"$base"}" "$3" "$work/agent"
  install -D -m 0755 "$work/agent" "$bin/.agent.new"
  mv -f "$bin/.agent.new" "$bin/agent"
}

