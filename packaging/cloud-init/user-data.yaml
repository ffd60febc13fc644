#cloud-config
# Makes a machine a Keelson node, or only fetches what one needs. Fill in the first file.
# Save it without a byte order mark, or cloud-init ignores it.
#
# Put no secret here: no node config, no SAS token and no proxy's password. Any process
# on the machine can read user data from the metadata service, for as long as it exists.
write_files:
  - path: /run/keelson-first-boot/settings
    content: |
      # The agent, and its line's digest in SHA256SUMS. One on the PATH with that digest is used as it is.
      agent_url='https://files.example/keelson/agent'
      agent_sha256=''

      # The node config, in a private container that this machine's managed identity may read.
      # If it is empty, the machine only prefetches, and waits for an extension or for you.
      config_url=''
      # The identity's client id, if the machine has more than one.
      client_id=''
      metadata_url='http://169.254.169.254'

  # What to prefetch. agent prefetch --describe prints this for a node config.
  - path: /run/keelson-first-boot/prefetch.yaml
    content: |
      apiVersion: keelson/v1
      kind: Prefetch
      versions:
        kubernetes: 1.34.3

  - path: /run/keelson-first-boot/run
    content: |
      set -eu
      here=/run/keelson-first-boot
      . $here/settings
      fail() { echo "keelson: $2" >&2; exit "$1"; }
      [ ${#agent_sha256} = 64 ] || fail 2 "agent_sha256 is not a SHA-256 of 64 hex digits"
      case $config_url in
      *\?*) fail 2 "config_url has a query: a SAS token in user data is no secret, so revoke it" ;;
      '' | https://*) ;;
      *) fail 2 "config_url must start with https://" ;;
      esac

      # The config stays in memory. The agent cannot, as /run runs no program.
      private=$(mktemp -d $here/private.XXXXXX) work=$(mktemp -d /var/lib/keelson-first-boot.XXXXXX)
      trap 'rm -rf "$private" "$work"' EXIT
      # For ten minutes, as a new identity and its role take some time to work.
      get() { curl -fgsS --connect-timeout 15 --speed-limit 1024 --speed-time 60 --retry 120 --retry-delay 5 --retry-max-time 600 --retry-all-errors "$@"; }
      is_the_agent() { [ "$(sha256sum <"$1" | cut -c-64)" = "$(echo "$agent_sha256" | tr A-F a-f)" ]; }

      # The agent installs itself, under its own lock. An extension may be installing another.
      if ! agent=$(command -v agent) || ! is_the_agent "$agent"; then
        agent=$work/agent
        get -L --proto =http,https -o "$agent" "$agent_url" || fail 31 "the agent could not be fetched from ${agent_url%%\?*}"
        is_the_agent "$agent" || fail 31 "${agent_url%%\?*} does not have the SHA-256 $agent_sha256"
        chmod 755 "$agent"
      fi

      if [ -z "$config_url" ]; then
        "$agent" prefetch --config $here/prefetch.yaml
        exit
      fi

      get --noproxy '*' -H 'Metadata: true' -o "$private/token" \
        "$metadata_url/metadata/identity/oauth2/token?api-version=2018-02-01&resource=https://storage.azure.com/${client_id:+&client_id=$client_id}" ||
        fail 31 "the metadata service gives no token: does this machine have a managed identity?"
      # In a file, as ps shows arguments.
      sed -n 's/.*"access_token": *"\([^"]*\)".*/Authorization: Bearer \1/p' "$private/token" >"$private/header"
      get -H "@$private/header" -H 'x-ms-version: 2017-11-09' -o "$private/node.yaml" "$config_url" ||
        fail 31 "$config_url could not be read: does the identity have Storage Blob Data Reader on its container?"
      "$agent" provision --config "$private/node.yaml"

runcmd:
  - [sh, /run/keelson-first-boot/run]
