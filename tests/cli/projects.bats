#!/usr/bin/env bats
# [project PATH] in the config, and --grant --save.
# shellcheck disable=SC2016,SC2088 # text for the config and for the sandbox's shell
load common
load running

setup() {
	common_setup
	git init -q
}

grants() { aw --dry-run --json "$@" | jq -r '[.grants[].detail] | join(" ")'; }

@test "a project's keys hold for its runs and syncs alone, and come after the others" {
	mkdir ~/other sub
	ln -s "$PROJECT" ~/link
	config '[Project ~/link/]' 'set = WHO=project' 'sync.exclude = *.log' '[env]' 'set = WHO=all'
	same "$(cd sub && quietly -- printenv WHO)" project
	same "$(quietly ~/other -- printenv WHO)" all
	same "$(quietly --setenv WHO typed -- printenv WHO)" typed
	for dir in "$PROJECT" ~/other; do
		quietly "$dir" -- touch a.log b
		aw --quiet --sync-out "$dir"
	done
	[[ -e b && ! -e a.log && -e ~/other/a.log ]]
}

@test "a project's network takes the place of the general one" {
	config "[project $PROJECT]" 'domain = a.test' '[network]' 'allow = host'
	same "$(grants)" a.test
	same "$(grants --allow-net)" ''
}

@test "a mistake in any project's section is reported, and a profile or a project's file has none" {
	config '[project /nowhere]' 'domian = a.test'
	refused 125 "config:2: unknown key 'domian' in [project]" aw -- true
	config '[project /nowhere]' 'host-port = x'
	refused 125 'config:2: host-port' aw -- true
	config '[project src]' 'domain = a.test'
	refused 125 'config:1: the section needs a full path' aw -- true
	config ''
	profile mine "[project $PROJECT]" 'domain = a.test'
	refused 125 'move [project] to the config' aw --profile mine -- true
	for file in config .agentwrap .agent_sandboxes/config; do put $file "[project $PROJECT]"$'\ndomain = a.test'; done
	same "$(grants)" ''
}

@test "--save adds its lines to a linked config with CRLF, and changes no other byte" {
	mkdir -p "$STATE" ~/dotfiles ~/data
	printf '\xef\xbb\xbf# mine\r\n[env]\r\n  set = A=b ; why' >~/dotfiles/config
	chmod 640 ~/dotfiles/config
	ln -s ~/dotfiles/config "$STATE/config"
	cp ~/dotfiles/config ~/expected
	run -0 aw --grant --save --allow-domain A.test --profile pip
	contains "$output" 'saved --allow-domain a.test --profile pip in '
	printf '\r\n\r\n[project ~/%s]\r\ndomain = a.test\r\nprofile = pip\r\n' "${PROJECT#"$HOME"/}" >>~/expected
	cmp ~/expected ~/dotfiles/config

	printf '\r\n# the rest\r\n[sync]\r\nignored = no\r\n' >~/rest
	cat ~/rest >>~/dotfiles/config
	aw --grant --save --allow-domain a.test --mount-ro ../data --publish 8080:80
	printf 'publish = 8080:80\r\nro = ~/data\r\n' | cat ~/expected - ~/rest | cmp - ~/dotfiles/config
	[ -L "$STATE/config" ]
	same "$(stat -c %a ~/dotfiles/config)" 640
	same "$(grants)" 'a.test pypi.org files.pythonhosted.org 80 at localhost:8080'
}

@test "--save copes with odd paths, with no config, and with others saving at once" {
	odd=~/'a [b] #c; $d'/$(printf 'long%.0s' {1..60})
	put "$odd-data/file" hello
	mkdir "$odd"
	aw --grant --save --mount-ro "$odd-data" "$odd"
	same "$(quietly "$odd" -- cat "$odd-data/file")" hello
	for n in {1..8}; do aw --quiet --grant --save --allow-domain "$n.test" 3>&- & done
	wait
	same "$(grants | wc -w)" 8
}

@test "--save also grants to the run, and does neither if it cannot do both" {
	put ~/data/file hello
	start_run
	cp "$STATE/config" ~/before
	refused 125 'needs a restart' aw --grant --save --mount-ro ~
	cmp ~/before "$STATE/config"
	chmod a-w "$STATE/config"
	refused 125 'is read-only' aw --grant --save --mount-ro ~/data
	run -1 during 'cat ~/data/file 2>&1'
	chmod u+w "$STATE/config"
	aw --grant --save --mount-ro ~/data
	same "$(during 'cat ~/data/file')" hello
	finish_run
	same "$(inside 'cat ~/data/file')" hello
}
