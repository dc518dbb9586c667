# Small images, made from busybox.

# make_root DIR: a root file system, which /etc/release tells from others.
make_root() {
	local name
	mkdir -p "$1"/{usr/bin,etc,opt/tools}
	ln -s usr/bin "$1/bin"
	cp "$(command -v busybox)" "$1/usr/bin"
	for name in sh cat ls id rm mv ln mkdir touch chown chmod stat sleep env grep wget test true find su; do
		ln -s busybox "$1/usr/bin/$name"
	done
	echo 'root:x:0:0::/root:/bin/sh' >"$1/etc/passwd"
	echo "${1##*/}" >"$1/etc/release"
}

# add_layer LAYOUT:TAG TAR-ARGUMENT...
add_layer() {
	tar -cf "$BATS_TEST_TMPDIR/layer.tar" "${@:2}"
	umoci raw add-layer --image "$1" "$BATS_TEST_TMPDIR/layer.tar"
}

# make_image TAG: adds one to the OCI layout ~/layout, with files that others own.
make_image() {
	needs umoci
	needs skopeo
	make_root ~/roots/"$1"
	[ -d ~/layout ] || umoci init --layout ~/layout
	umoci new --image ~/layout:"$1"
	add_layer ~/layout:"$1" -C ~/roots/"$1" --owner=5 --group=6 .
	umoci config --image ~/layout:"$1" --config.env PATH=/opt/tools:/bin --config.env "FROM_IMAGE=$1" --config.env HOME=/elsewhere
}

# on IMAGE SCRIPT [OPTION...]
on() { quietly --image "$1" "${@:3}" "$PROJECT" -- sh -ec "$2"; }
# in_box NAME SCRIPT [OPTION...]
in_box() { quietly --box "$1" "${@:3}" "$PROJECT" -- sh -ec "$2"; }

cached() { aw --list=images --json | jq '.images | length'; }

# Starts Debian's registry on the loopback, and sets REGISTRY.
start_registry() {
	needs docker-registry
	REGISTRY=127.0.0.1:$((20000 + BASHPID % 10000))
	printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: "%s"}}\nhttp: {addr: "%s"}\n' \
		"$BATS_TEST_TMPDIR/registry" "$REGISTRY" >"$BATS_TEST_TMPDIR/registry.yml"
	docker-registry serve "$BATS_TEST_TMPDIR/registry.yml" &>/dev/null 3>&- &
	SERVERS+=($!)
	eventually curl -fso /dev/null --noproxy '*' "http://$REGISTRY/v2/"
}

# push TAG NAME
push() { skopeo copy -q --dest-tls-verify=false "oci:$HOME/layout:$1" "docker://$REGISTRY/$2"; }
