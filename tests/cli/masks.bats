#!/usr/bin/env bats
# Masks: what stays hidden inside a mount, whatever the host or the command does meanwhile.
load common
load running

save() { echo new >"$1.lock" && mv "$1.lock" "$1"; }

@test "a mask yields to a mount that names it, or a file in it" {
	keyrings=~/.local/share/keyrings
	put "$keyrings/one"
	put "$keyrings/two"
	same "$(quietly --mount-home --mount-ro "$keyrings" -- ls "$keyrings")" $'one\ntwo'
	same "$(quietly --mount-home --mount-ro "$keyrings/one" -- ls "$keyrings")" one
	put ~/.config/git/credentials
	same "$(quietly --mount-ro ~/.config/git/credentials -- cat ~/.config/git/credentials)" text
}

@test "git's credentials stay hidden when the host saves them during a run" {
	put ~/dotfiles/config $'[include]\npath = more'
	put ~/.config/git/more $'[some]\nsetting = included'
	ln -s ../../dotfiles/config ~/.config/git/config
	put ~/.config/git/credentials old
	for mounts in '--mount-ro=~/.config/git --mount-ro=~/dotfiles' --mount-home '--mount-ro=~/.config --mount-ro=~/dotfiles'; do
		# shellcheck disable=SC2086
		start_run $mounts
		save ~/.config/git/credentials
		same "$(during 'git config some.setting; cat ~/.config/git/credentials 2>/dev/null')" included
		finish_run
	done
}

@test "a home with masked files in it shows the rest read-only, and keeps its other masks" {
	for path in .netrc .pgpass .aws/key .aws/also data/key data/file notes; do
		put ~/"$path"
	done
	ln -s notes ~/link
	config '[mounts]' 'mask = ~/.aws/key' 'mask = ~/.netrc' 'mask = ~/.pgpass' 'mask = ~/.aws' 'mask = ~/data/key'
	for mount in --mount-home --mount-ro=~; do
		start_run "$mount"
		save ~/.netrc
		same "$(during 'cd; grep -Rsl -e text -e new . | sort | xargs')" './data/file ./link ./notes'
		same "$(during 'find ~/.aws ~/.agent_sandboxes -mindepth 1')" ''
		same "$(during 'touch ~/{new,notes,data/new,.aws/new} 2>&1 | grep -c Read-only')" 4
		during 'touch made'
		finish_run
	done
	pending_is 'A made'
}

@test "a file among too many to mount one by one is masked all the same" {
	put ~/data/key
	touch ~/data/{1..300}
	config '[mounts]' 'ro = ~/data' 'mask = ~/data/key'
	inside 'cat ~/data/300; ! cat ~/data/key'
}

@test "a masked file does not keep --mount-ro from overruling the config" {
	put ~/data/key
	config '[mounts]' 'rw = ~/data' 'mask = ~/data/key'
	inside 'touch ~/data/first; ! cat ~/data/key'
	run ! quietly --mount-ro ~/data -- touch ~/data/second
	contains "$output" Read-only
}

@test "a mask may be a glob, and --verbose names one that matches nothing" {
	export HOME="$HOME/[odd]" AGENTWRAP_HOME=$STATE
	for path in .ssh/{id_rsa,id_ed25519,config} keys/{one,.two}; do
		put ~/"$path"
	done
	config '[mounts]' 'home = yes' 'mask = ~/.ssh/id_*' 'mask = ~/keys/*' 'mask = ~/.shh' 'mask = $NOT_SET/key'
	run -0 aw --verbose -- sh -c 'cd; grep -rsl text .'
	same "$(grep -v '^agentwrap: ' <<<"$output")" ./.ssh/config
	same "$(grep -o '[0-9]: nothing to mask' <<<"$output" | cut -c1 | xargs)" '5 6'
}

@test "a command cannot move a masked file to where the next run shows it" {
	put ~/data/a/b/key
	config '[mounts]' 'rw = ~/data' 'mask = ~/data/a/b/key'
	inside 'cd ~/data; touch a/b/new; ! mv a/b/key a/b/moved && ! mv a/b a/moved && ! mv a moved'
	[ -f ~/data/a/b/new ]
	[ -f ~/data/a/b/key ]
}

@test "closing a masked file's directory does not take the mask off the next run" {
	needs_user
	put ~/data/key
	config '[mounts]' 'rw = ~/data' 'mask = ~/data/key'
	inside 'chmod 0 ~/data'
	refused 125 "chmod u+x $HOME/data" inside 'chmod 700 ~/data; cat ~/data/key'
}

@test "a mask in an overlay stays on when the host replaces or deletes what it covers" {
	only_engine fuse
	mkdir -p ~/.cache/huggingface keys && echo secret | tee ~/.cache/huggingface/token >keys/key
	inside true && printf '[mounts]\noverlay = ~/.cache\nmask = %s\n' "$PROJECT/keys/key" >>"$STATE/config"
	start_watched
	local look='mkdir keys keys/key ~/.cache/huggingface{,/token} 2>/dev/null; cat keys/key ~/.cache/huggingface/token 2>/dev/null; true'
	rm -r keys ~/.cache/huggingface
	sleep 0.1
	during "$look"
	mkdir -p ~/.cache/huggingface keys && echo secret | tee ~/.cache/huggingface/token >keys/key
	sleep 0.1
	same "$(during "$look")" ''
	run ! during 'perl -e "rename q(keys), q(moved) or die" 2>/dev/null'
}
