# A network of a test file's own, where site.mjs is every server and the DNS. After world_setup, AGENTWRAP runs there.
# shellcheck disable=SC2016

start_site() {
	local enter=(unshare --net --mount) join=(--net --mount) leave=() ready
	if [ "$(id -u)" != 0 ]; then
		enter+=(--map-root-user) join+=(--user --preserve-credentials)
		leave=(unshare --map-user="$(id -u)" --map-group="$(id -g)")
	fi
	exec {ready}< <(exec "${enter[@]}" bash -ec '
		ip link set lo up
		ip address add 192.0.2.1/32 dev lo
		ip address add 169.254.7.7/32 dev lo
		for file in hosts resolv.conf nsswitch.conf; do mount --bind "$WORLD/$file" "/etc/$file"; done
		[ ! -d /run/nscd ] || mount -t tmpfs none /run/nscd
		exec node "$0" "$WORLD"' "$SOURCE/tests/grants/site.mjs" 3>&-)
	export SITE=$!
	read -r -u "$ready"
	script "$WORLD/outside" '#!/bin/sh' "exec nsenter -t $SITE ${join[*]} env -C \"\$PWD\" ${leave[*]} \"\$@\""
	script "$WORLD/agentwrap" '#!/bin/sh' "exec '$WORLD/outside' '$AGENTWRAP' \"\$@\""
}

# make_world CERTIFICATE_NAMES HOSTS_LINE...: for setup_file.
make_world() {
	local program
	for program in node curl openssl ip socat; do needs $program; done
	export WORLD=$BATS_FILE_TMPDIR
	put "$WORLD/www/hello" hello
	put "$WORLD/resolv.conf" 'nameserver 127.0.0.1'
	put "$WORLD/nsswitch.conf" "$(grep -v ^hosts: /etc/nsswitch.conf; echo hosts: files dns)"
	printf '%s\n' "${@:2}" >"$WORLD/hosts"
	local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
	"${new[@]}" -subj /CN=Company -addext keyUsage=keyCertSign -keyout "$WORLD/key" -out "$WORLD/ca.pem" 2>/dev/null
	"${new[@]}" -subj /CN=site.test -CA "$WORLD/ca.pem" -CAkey "$WORLD/key" -addext "subjectAltName=$1" \
		-addext basicConstraints=CA:FALSE -keyout - >"$WORLD/site.pem" 2>/dev/null
	start_site
}

teardown_file() { [ -z "${SITE-}" ] || kill "$SITE"; }

world_setup() {
	common_setup
	AGENTWRAP=$WORLD/agentwrap
	: >"$WORLD/log"
	# shellcheck disable=SC2046 # one word for each name
	unset NODE_OPTIONS SSL_CERT_DIR "${!PIP_@}" $(compgen -e | grep -iE '_proxy$|^npm_config_')
	cp "$WORLD/ca.pem" ~/company.pem
	export {SSL_CERT_FILE,CURL_CA_BUNDLE,REQUESTS_CA_BUNDLE,NODE_EXTRA_CA_CERTS,GIT_SSL_CAINFO}="$HOME/company.pem"
}
