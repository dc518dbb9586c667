#!/usr/bin/env bats
# apt and dpkg with one mapped id, on a root that tests/debian has made and DEBIAN_ROOT names.
# shellcheck disable=SC2016
load common
load running
load image

# Serves a package that adds a user, gives it files, and runs something as that user.
serve_package() {
	put ~/package/DEBIAN/control $'Package: probe\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: probe'
	script ~/package/DEBIAN/postinst '#!/bin/sh -e' 'useradd --system probe' 'install -d -o probe -g probe /var/lib/probe' \
		'chgrp shadow /usr/bin/probe' 'chmod g+s /usr/bin/probe' 'runuser -u probe -- touch /var/lib/probe/state'
	script ~/package/usr/bin/probe '#!/bin/sh' 'echo installed'
	mkdir ~/archive && dpkg-deb -b ~/package ~/archive/probe.deb >/dev/null
	{
		cat ~/package/DEBIAN/control
		printf 'Filename: probe.deb\nSize: %s\nSHA256: %s\n' "$(stat -c %s ~/archive/probe.deb)" "$(sha256sum <~/archive/probe.deb | cut -c1-64)"
	} >~/archive/Packages
	PORT=$((30000 + BASHPID % 10000))
	busybox httpd -f -p 127.0.0.1:$PORT -h ~/archive 3>&- &
	SERVERS+=($!)
	INSTALL="echo deb [trusted=yes] http://127.0.0.1:$PORT ./ >/etc/apt/sources.list && apt-get update -qq && apt-get install -qq probe"
}

setup() {
	[ -n "${DEBIAN_ROOT-}" ] || skip 'needs DEBIAN_ROOT'
	needs_user
	needs umoci
	common_setup
	unset http_proxy HTTP_PROXY
	umoci init --layout layout && umoci new --image layout:debian && umoci raw add-layer --image layout:debian "$DEBIAN_ROOT"
	serve_package
}

@test "apt-get installs in a box with --root, and the user then has the program" {
	in_box debian "$INSTALL" --image oci:layout:debian --root --allow-host-port "$PORT"
	echo 'echo from the box' >"$STATE/boxes/debian/files/home/.bashrc"
	same "$(in_box debian 'probe; id -u; wc -l </proc/self/uid_map; ls /var/lib/probe; dpkg --audit')" $'installed\n'"$(id -u)"$'\n1\nstate'
	contains "$(echo 'whoami' | quietly --box debian -- bash -i 2>&1)" 'from the box'
}

@test "apt-get installs in a Containerfile" {
	needs buildah
	printf '%s\n' 'FROM oci:layout:debian' "RUN $INSTALL" >Containerfile
	same "$(on Containerfile 'probe; find /etc/apt -name "*agentwrap*"')" installed
}
