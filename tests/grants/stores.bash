# For tests of real package managers. The host adds the package "old", and so has a store; the sandbox then adds "new",
# with only the registry's profile. The registries' names lead to site.mjs.

# For setup_file. It leaves the working directory in WORLD, with www/ for the packages.
make_registries() {
	local hosts names
	needs python3
	read -ra hosts < <(cd "$SOURCE/profiles" && sed -n 's/^domain = //p' {npm,pip,go,cargo,conda,maven}.ini | xargs)
	names=$(printf ,DNS:%s "${hosts[@]}")
	make_world "${names#,}" '127.0.0.1 localhost' "192.0.2.1 ${hosts[*]}"
	cd "$WORLD" || return
}

registries_setup() {
	world_setup
	export npm_config_cafile=~/company.pem npm_config_update_notifier=false npm_config_audit=false npm_config_fetch_retries=0 YARN_ENABLE_TELEMETRY=0 \
		YARN_ENABLE_IMMUTABLE_INSTALLS=0 PIP_CONFIG_FILE=/dev/null
	unset "${!UV_@}" "${!BUN_@}"
	git init -q && printf '%s\n' node_modules .venv >.gitignore
}

# adds PROGRAM PROFILE STORE ON_HOST INSIDE: the second script ends by printing the names of both packages.
adds() {
	needs "$1"
	local store=~/$3 before output
	mkdir ~/bin && ln -s "$(realpath "$(command -v "$1")")" ~/bin/"$1"
	PATH=~/bin:$PATH
	"$WORLD/outside" bash -ec "$4"
	before=$(fingerprint "$store")
	: >"$WORLD/log"
	output=$(quietly --profile "$2" -- bash -ec "$5" 2>&1) || same "$output" 'a success'
	same "${output##*$'\n'}" 'old new'
	lacks "$output" 'refused a connection'
	same "$(fingerprint "$store")" "$before"
	same "$(grep -E 'old.*\.(tgz|zip|crate|jar|bz2)' "$WORLD/log" || true)" ''
	lacks "$(aw --check-diff)" store
}
