# hook WHAT SCRIPT URL SHA256 [ARGUMENT], all but the digest in base64.
hook() {
  what=$(decode "$1")
  if [ -n "$3" ]; then fetch "$what" "$(decode "$3")" "$4" "$work/hook"; else decode "$2" >"$work/hook"; fi
  chmod 0700 "$work/hook"
  shift 4
  # The dot keeps the argument's final newlines.
  if [ $# -gt 0 ]; then argument=$(decode "$1"; echo .); set -- "${argument%.}"; fi
  "$work/hook" "$@" </dev/null || fail 110 hook-failed "$what ended with status $?"
}

