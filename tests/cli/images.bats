#!/usr/bin/env bats
# --image: running on another root, and where that comes from.
# shellcheck disable=SC2016
load common
load running
load image

nothing_half_made() { same "$(ls -A "$STATE/images")" format; }

@test "on a directory: its files and no host's, the project as ever, and changes to the root are dropped" {
	make_root ~/plain
	put file old && put ~/secret
	before=$(fingerprint ~/plain)
	same "$(on ~/plain 'cat /etc/release file; id -un >/dev/null; echo new >file; mkdir /made; rm /etc/release; mv /opt /moved
		test ! -e /usr/lib; test ! -e ~/secret; test ! -e /../usr/lib; grep -c " / / " /proc/self/mountinfo')" $'plain\nold\n1'
	same "$(on ~/plain 'cat /etc/release; test ! -e /made')" plain
	same "$(fingerprint ~/plain)" "$before"
	pending_is 'M file'
	same "$(find "$STATE" -name made)" ''
	no_mounts_or_locks
}

@test "it is confined as on the host's root, and the modes and --hide hold" {
	make_root ~/plain
	put .env
	facts='grep -E "^(Uid|Cap|NoNewPrivs|Seccomp)" /proc/self/status; grep -c " /proc/" /proc/self/mountinfo'
	same "$(on ~/plain "$facts")" "$(inside "$facts")"
	on ~/plain 'test ! -e .env; ! touch new 2>/dev/null' --hide .env --mode=read
	same "$(echo 'echo $0' | quietly --image ~/plain)" sh
	run -127 aw --image ~/plain -- git status
}

@test "an OCI layout: its ENV and PATH apply, and --setenv wins" {
	make_image one && make_image two
	same "$(on oci:../layout:two 'cat /etc/release; echo $FROM_IMAGE $PATH $HOME')" $'two\ntwo /opt/tools:/bin '"$HOME"
	same "$(on "oci:$HOME/layout:one" 'echo $FROM_IMAGE' --clearenv)" one
	same "$(on oci:../layout:one 'echo $FROM_IMAGE' --setenv FROM_IMAGE mine)" mine
	digest=$(skopeo inspect --format '{{.Digest}}' oci:../layout:one)
	same "$(on "${digest:0:19}" 'cat /etc/release')" one
	refused 125 'skopeo failed' on oci:../layout:three true
}

@test "archives of both kinds are told apart, and one that changes is read again" {
	make_image one && make_image two
	skopeo copy -q oci:../layout:one oci-archive:../image.tar
	same "$(on ~/image.tar 'cat /etc/release')" one
	same "$(on oci-archive:../image.tar 'cat /etc/release')" one
	rm ~/image.tar && skopeo copy -q oci:../layout:two docker-archive:../image.tar:name:tag
	same "$(on ~/image.tar 'cat /etc/release')" two
	same "$(on docker-archive:../image.tar:name:tag 'echo $FROM_IMAGE')" two
}

@test "a registry's image is pulled once, with progress, and anew only by --build --force" {
	make_image one && make_image two && start_registry
	push one app:latest
	contains "$(aw --image "$REGISTRY/app" --dry-run -- true)" '(not fetched yet)'
	[ ! -e "$STATE" ]
	run -0 aw --image "$REGISTRY/app" -- cat /etc/release
	contains "$output" "pulling $REGISTRY/app"
	contains "$output" 'Copying blob'
	push two app:latest
	same "$(on "$REGISTRY/app" 'cat /etc/release' 2>&1)" one
	same "$(aw --build --image "$REGISTRY/app" --json | jq .fetched)" false
	same "$(aw --build --force --image "docker://$REGISTRY/app")" "$(skopeo inspect --format '{{.Digest}}' oci:../layout:two)"
	same "$(on "$REGISTRY/app" 'cat /etc/release')" two
	refused 125 'manifest unknown' on "$REGISTRY/missing" true
}

@test "runs that want one image at once all get it" {
	make_image one
	runs=()
	for name in a b c; do
		on oci:../layout:one 'cat /etc/release' --name $name >~/"seen-$name" 3>&- &
		runs+=($!)
	done
	for run in "${runs[@]}"; do wait "$run"; done
	same "$(cat ~/seen-* | xargs) $(cached)" 'one one one 1'
}

@test "a Containerfile is built when it or what it copies has changed, and only then" {
	needs buildah
	make_image one && start_registry && push one base
	put wanted first && put unrelated
	printf '%s\r\n' "FROM $REGISTRY/base" 'COPY --chown=7:7 wanted /opt/' 'RUN chown 8 /opt/wanted && id -u >/opt/builder' \
		"RUN test ! -e $HOME/layout && test ! -e $PROJECT" 'ENV BUILT=yes' >Containerfile
	inside true
	[ ! -e "$STATE/images" ]
	run -0 aw --image Containerfile -- sh -c 'cat /opt/wanted /opt/builder; echo $BUILT $FROM_IMAGE'
	contains "$output" 'STEP 3/5'
	contains "$output" $'first\n0\nyes one'

	echo edited >unrelated && touch wanted
	lacks "$(aw --image ./Containerfile -- true 2>&1)" building
	echo second >wanted
	same "$(on Containerfile 'cat /opt/wanted')" second
	same "$(aw --list --json | jq -r '.sandboxes[0].image')" "$PROJECT/Containerfile"

	echo 'RUN exit 3' >>Containerfile
	refused 125 'buildah failed' on Containerfile true
	same "$(cached)" 2
	same "$(quietly --enter -- cat /opt/wanted)" second
}

@test "a Containerfile that copies nothing gets no context, and one that could copy a hidden file a warning" {
	needs buildah
	make_image one && start_registry && push one base
	put .env
	printf '%s\n' "FROM $REGISTRY/base" 'RUN touch /built' >Containerfile
	same "$(on Containerfile 'ls /built; test ! -e /etc/apt' --hide .env 2>&1)" /built
	echo 'COPY . /app' >>Containerfile
	contains "$(aw --image Containerfile --hide .env --dry-run 2>&1)" '.env is hidden, but the build can copy it'
}

@test "a damaged image leaves nothing in the cache" {
	make_image one
	head -c 3000 /dev/zero >~/junk.tar
	refused 125 'neither an OCI nor a docker archive' on ~/junk.tar true
	cp -r ~/layout ~/cut && truncate -s 5000 "$(find ~/cut/blobs -size +100k)"
	refused 125 'skopeo failed' on oci:../cut:one true
	head -c 100000 "$BATS_TEST_TMPDIR/layer.tar" >~/short.tar
	umoci raw add-layer --image ~/layout:one ~/short.tar
	refused 125 'umoci failed' on oci:../layout:one true
	nothing_half_made
}

@test "an interrupted fetch leaves no image, and the next run or --prune clears up" {
	make_image one
	script ~/bin/umoci '#!/bin/sh' 'mkdir /run/work/image/root; exec sleep 1000'
	for clear in prune run; do
		PATH=~/bin:$PATH "$AGENTWRAP" --quiet --image oci:../layout:one -- true 3>&- &
		fetcher=$!
		eventually compgen -G "$STATE/images/.*/image/root"
		aw --prune
		mapfile -t tools < <(descendants $fetcher)
		kill -KILL $fetcher
		eventually ended "${tools[@]}"
		same "$(cached)" 0
		[ $clear = run ] || { aw --prune && nothing_half_made; }
	done
	same "$(on oci:../layout:one 'cat /etc/release')" one
	same "$(find "$STATE/images" -maxdepth 1 -name '.*')" ''
}

@test "paths and links that leave the root write nothing outside it" {
	make_image one
	mkdir ~/outside ~/evil
	put ~/outside/kept && put ~/evil/payload
	ln -s ~/outside ~/evil/way && ln -s ../../../../../../outside ~/evil/up
	before=$(fingerprint ~/outside)
	add_layer ~/layout:one -C ~/evil way up
	for name in way/planted up/planted ../../../../../../outside/planted "$HOME/outside/planted" way/.wh.kept; do
		add_layer ~/layout:one -P -C ~/evil --transform "s,payload,$name," payload
	done
	run on oci:../layout:one true
	same "$(fingerprint ~/outside)" "$before"
	same "$(find "$BATS_TEST_TMPDIR" -name planted | grep -v "^$STATE/images/[0-9a-f]*/root/")" ''
}

@test "links in a root cannot turn a mount point towards the host" {
	make_root ~/plain
	mkdir ~/outside && put ~/outside/passwd 'host:x:1:1::/:/bin/sh'
	rm -r ~/plain/etc && ln -s ~/outside ~/plain/etc && ln -s ~/outside ~/plain/var
	before=$(fingerprint ~/outside)
	run on ~/plain 'cat /etc/passwd'
	lacks "$output" host:x
	same "$(fingerprint ~/outside)" "$before"
	make_root ~/other && ln -s / ~/other/run
	refused 125 'holds a link' on ~/other true
	rm ~/other/run && ln -s "$PROJECT" ~/other/proc
	refused 125 'holds a link' on ~/other true
	rm ~/other/proc && ln -s "$HOME" ~/other/var
	refused 125 'leads another mount over it' on ~/other true --mount-ro ~/outside:/var/app
	rm ~/other/var && mkdir ~/other/var && ln -s "$PROJECT" ~/other/var/tmp
	on ~/other 'touch work'
	pending_is 'A work'
}

@test "a missing tool is named with its package, and a wrong value with the fix" {
	make_image one
	mkdir ~/bin && ln -s "$(command -v fuse-overlayfs)" ~/bin
	echo 'FROM scratch' >Containerfile
	PATH=~/bin run -125 "$AGENTWRAP" --image oci:../layout:one -- true
	contains "$output" 'umoci is not on PATH; install the umoci package'
	ln -s "$(command -v umoci)" ~/bin
	PATH=~/bin run -125 "$AGENTWRAP" --image oci:../layout:one -- true
	contains "$output" 'install the skopeo package'
	PATH=~/bin run -125 "$AGENTWRAP" --image Containerfile -- true
	contains "$output" 'install the buildah package'
	refused 125 'cannot find the image' on ./missing true
	refused 125 'neither a file nor the name of an image' on Dockerfile true
	refused 125 'neither a file nor the name of an image' on '$(id)' true
	refused 125 'no root file system' on . true
	refused 125 'cannot be an image' on / true
	refused 125 'no image here has the digest' on sha256:abcdef true
	refused 2 '--build needs an image' aw --build
}

@test "--enter finds the run's root, and returns to it after the run" {
	make_image one && make_image two
	quietly --image oci:../layout:one -- sh -c 'touch /mark; exec sleep 1000' 3>&- &
	eventually compgen -G "$(sandbox_dir)/entrance"
	eventually quietly --enter -- test -e /mark
	aw --abort
	umoci tag --image ~/layout:two one
	same "$(quietly --enter -- sh -c 'cat /etc/release; ls /mark 2>&- || true')" one
	inside true
	quietly --enter -- test ! -e /etc/release
}

@test "--list shows who uses an image, and --prune removes only those that nobody does" {
	for tag in used boxed spare; do make_image $tag; done
	on oci:../layout:used true
	in_box tools true --image oci:../layout:boxed --name other
	aw --quiet --build --image oci:../layout:spare
	same "$(aw --list=images --json | jq -r '.images[] | select(.bytes > 500000) | [(.source | sub(".*:"; "")), .dependants[]] | join(" ")' | sort)" \
		$'boxed box tools\nspare\nused ~/app'
	contains "$(aw --prune --dry-run)" 'image '
	same "$(cached)" 3
	aw --prune
	same "$(cached)" 2
	aw --prune --all
	contains "$(aw --list=images)" 'box tools'
	same "$(cached)" 1
}

@test "a cache in a later format is refused untouched" {
	make_image one
	put "$STATE/images/format" 99 && chmod 700 "$STATE"
	refused 125 'use a newer agentwrap' on oci:../layout:one true
	run -1 aw --prune
	nothing_half_made
}

@test "grants work on an image, whose libraries are not the host's" {
	make_root ~/plain
	ln -s /run/elsewhere ~/plain/etc/resolv.conf
	put ~/site/index.html served
	port=$((30000 + BASHPID % 10000))
	busybox httpd -f -p 127.0.0.1:$port -h ~/site 3>&- &
	SERVERS+=($!)
	eventually curl -fso /dev/null --noproxy '*' http://127.0.0.1:$port
	same "$(on ~/plain "wget -Y off -qO- http://127.0.0.1:$port" --allow-host-port $port)" served
	same "$(on ~/plain 'cat /etc/resolv.conf /etc/hosts' --allow-net)" "$(cat /etc/resolv.conf /etc/hosts)"
	contains "$(on ~/plain 'cat /etc/resolv.conf' --allow-net=isolated)" 'nameserver 10.0.2.3'
}

@test "a sidecar can have an image of its own, and be reached from one" {
	not_sanitized
	make_image tool && make_root ~/plain
	put server 'while read -r line; do case $line in {*) echo {} ;; *) eval "$line" ;; esac; done'
	config '[sidecar tool]' "image = oci:$HOME/layout:tool" 'command = sh server' 'project = true'
	ask='echo "touch /own; cat /etc/release; echo \$FROM_IMAGE" | /run/agentwrap/mcp/tool; test ! -e /own'
	same "$(inside "$ask")" $'tool\ntool'
	same "$(on ~/plain "$ask")" $'tool\ntool'
	aw --prune
	same "$(cached)" 1
}

@test "--init pins its base, or warns that it could not, and never overwrites" {
	make_image one && start_registry && push one base:1
	aw --init --agent codex --image "$REGISTRY/base:1"
	contains "$(<Containerfile)" "FROM $REGISTRY/base:1@$(skopeo inspect --format '{{.Digest}}' oci:../layout:one)"
	contains "$(<Containerfile)" 'RUN npm install -g @openai/codex'
	echo mine >Containerfile
	refused 125 'exists, and is left as it is' aw --init --image "$REGISTRY/base:1"
	same "$(<Containerfile)" mine
	mkdir sub
	run -0 aw --init --image 127.0.0.1:1/base sub
	contains "$output" 'is not pinned'
	contains "$(<sub/Containerfile)" $'FROM 127.0.0.1:1/base\n'
	contains "$(<sub/Containerfile)" 'RUN npm install -g @anthropic-ai/claude-code'
	refused 125 'does not say how to install' aw --init --agent npm ~
}
