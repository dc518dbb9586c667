#!/usr/bin/env bats
# --allow-ssh, against real sshds.
# shellcheck disable=SC2016,SC2088
load ssh

@test "git pushes to a granted host, and only with the grant" {
	git init -q --bare ../remote.git
	git init -q . && git commit -q --allow-empty -m first
	run ! with --allow-net "git push git@alpha:$HOME/remote.git main"
	run ! with --allow-net "GIT_SSH_COMMAND='$BARE' git push ssh://git@127.0.0.1:$ALPHA$HOME/remote.git main"
	contains "$output" 'Permission denied'

	with --allow-ssh alpha "git commit -q --allow-empty -m second; git push -q git@alpha:$HOME/remote.git main"
	same "$(git -C ../remote.git log -1 --format=%s main)" second
	with --allow-ssh alpha --allow-net=none \
		"git commit -q --allow-empty -m third; git push -q ssh://git@127.0.0.1:$ALPHA$HOME/remote.git main"
	same "$(git -C ../remote.git log -1 --format=%s main)" third
}

@test "the alias, user@alias and the real name work, for ssh and scp, with hashed known_hosts" {
	"$HOST" ssh-keygen -q -H 2>/dev/null
	lacks "$(cat ~/.ssh/known_hosts)" 127.0.0.1
	head -c 3M /dev/urandom >data
	run -0 with --allow-ssh alpha --allow-net=none "
		for name in alpha me@alpha 127.0.0.1; do ssh \$name $PORT; done
		scp data alpha:$HOME/copy; ssh alpha cat $HOME/copy | cmp - data"
	same "$output" "$ALPHA"$'\n'"$ALPHA"$'\n'"$ALPHA"
	cmp data ../copy
}

@test "a host needs no config: its port and user come with its name, and the usual key serves" {
	rm ~/.ssh/config
	mv ~/.ssh/second ~/.ssh/id_ed25519
	same "$(with --allow-ssh "other@127.0.0.1:$BETA" "ssh 127.0.0.1 $KEY \; echo '\$USER'")" "$(public second)"$'\nother'
}

@test "the key opens no other host and no other user, and signs nothing else" {
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' 'User git'
	"$HOST" bash -c "$BARE -i ~/.ssh/first -p $BETA other@127.0.0.1 true"
	public first >key.pub
	start_run --allow-ssh alpha
	during "$BARE -p $ALPHA git@127.0.0.1 true"
	run -255 during "$BARE -p $BETA git@127.0.0.1 true 2>&1"
	contains "$output" 'Permission denied'
	run -255 during 'ssh me@alpha true'
	run ! during 'ssh-keygen -Y sign -n file -f key.pub <key.pub 2>&1'
	contains "$output" 'agent refused operation'
	run ! during "ssh -A alpha $BARE -p $ALPHA git@127.0.0.1 true 2>&1"
	contains "$output" 'Permission denied'
	finish_run

	run -255 with --allow-ssh alpha 'ssh other@alpha true'
	contains "$output" 'refused to log in to alpha as other; --allow-ssh other@alpha would allow it'
}

@test "a session that the host's key has not signed is refused" {
	needs socat
	string() { printf '%08x%s' $((${#1} / 2)) "$1"; }
	hex() { od -An -v -tx1 | tr -d ' \n'; }
	word() { string "$(printf %s "$1" | hex)"; }
	key() { string "$(public "$1" | cut -d' ' -f2 | base64 -d | hex)"; }
	session=$(string "$(printf %064d 7)")
	bind=1b$(word session-bind@openssh.com)$(key alpha)$session$(string "$(word ssh-ed25519)$(string "$(printf %0128d 7)")")00
	login=${session}32$(word me)$(word ssh-connection)$(word publickey)01$(word ssh-ed25519)$(key first)
	sign=0d$(key first)$(string "$login")00000000
	echo "$(string 0b)$(string "$bind")$(string "$sign")" | tr a-f A-F | basenc -d --base16 >requests
	same "$(with --allow-ssh alpha 'socat -t 60 - "UNIX:$SSH_AUTH_SOCK" <requests' | hex)" \
		"$(string "0c00000001$(key first)$(word alpha)")$(string 05)$(string 05)"
}

@test "of the user's agent only the host's key shows, and the agent cannot be changed" {
	start_agent ~/.ssh/{second,first}
	rm ~/.ssh/first
	before=$(ssh-add -L)
	run -0 with --allow-ssh alpha "
		ssh-add -L; ssh alpha $KEY
		ssh-keygen -q -t ed25519 -N '' -f /tmp/key; ssh-add -L >/tmp/own.pub
		export SSH_ASKPASS=echo SSH_ASKPASS_REQUIRE=force
		for request in /tmp/key -D -x '-d /tmp/own.pub' '-T /tmp/own.pub'; do
			if ssh-add \$request 2>/dev/null; then echo passed \$request; fi
		done"
	same "$output" "$(public first) alpha"$'\n'"$(public first)"
	same "$(ssh-add -L)" "$before"
}

@test "where the settings single out no key the agent's serve, unless IdentitiesOnly is set" {
	start_agent -h "[127.0.0.1]:$ALPHA" ~/.ssh/second
	settings alpha "Port $ALPHA"
	same "$(with --allow-ssh alpha "ssh alpha $KEY")" "$(public second)"
	settings alpha "Port $ALPHA" 'IdentitiesOnly yes'
	run -255 aw --allow-ssh alpha -- ssh alpha true
	contains "$output" 'ssh has no key for alpha'
}

@test "a passphrase is asked for once, before the command starts" {
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/locked'
	more_settings beta "Port $BETA" 'IdentityFile ~/.ssh/locked'
	rm ~/.ssh/locked.pub
	refused 125 'it needs a passphrase; add it to your ssh-agent' setsid -w "$AGENTWRAP" --allow-ssh alpha -- true

	script ../ask '#!/bin/sh' 'echo >>~/asked' 'echo secret'
	export SSH_ASKPASS=$HOME/ask SSH_ASKPASS_REQUIRE=force
	same "$(with --allow-ssh alpha --allow-ssh beta "ssh alpha true; ssh beta $KEY")" "$(public locked)"
	same "$(wc -l <../asked)" 1
}

@test "each of several grants keeps its own key, also on one host" {
	more_settings work "Port $ALPHA" 'IdentityFile "%d/.ssh/key of %n"'
	mv ~/.ssh/second ~/.ssh/'key of work'
	run -0 with --allow-ssh me@alpha --allow-ssh work --allow-ssh other@alpha \
		"ssh alpha $KEY; ssh work $KEY; ssh other@alpha echo '\$USER'"
	same "$output" "$(public first)"$'\n'"$(public second)"$'\nother'
}

@test "the private key stays unreadable under --mount-home, and in the project" {
	cp -p ~/.ssh/second key
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' 'IdentityFile ~/app/key' 'ProxyJump gate'
	more_settings gate "Port $GATE" 'IdentityFile ~/.ssh/second'
	with --mount-home 'grep -q PRIVATE ~/.ssh/first; grep -q PRIVATE key'
	check="ssh alpha $PORT; ! grep -rs 'PRIVATE KEY' ~/.ssh ~/app /run /tmp /etc/ssh"
	same "$(with --mount-home --allow-ssh alpha "$check")" "$ALPHA"
	in_sync

	mkdir ~/dotfiles && mv ~/.ssh/config ~/dotfiles && ln -s ../dotfiles/config ~/.ssh
	same "$(with --mount-home --allow-ssh alpha "$check")" "$ALPHA"
	same "$(with --mount-ro ~/.ssh --allow-ssh alpha "ssh alpha $PORT; ! cat ~/.ssh/first 2>/dev/null")" "$ALPHA"
}

@test "no mount shows another key of ~/.ssh, the private half of a named .pub, or the user's agent" {
	mkdir ~/keys && mv ~/.ssh/{first,first.pub,locked} ~/keys && ln -s ../keys/locked ~/.ssh
	settings alpha "Port $ALPHA" 'IdentityFile ~/keys/first.pub'
	start_agent ~/keys/first
	look="ssh-add -l >/dev/null 2>&1 && echo agent; grep -rls 'PRIVATE KEY' ~/.ssh ~/keys | wc -l"
	mounts=(--mount-ro ~/.ssh --mount-ro ~/keys --mount-rw "${SSH_AUTH_SOCK%/*}")
	same "$(with "${mounts[@]}" "SSH_AUTH_SOCK=$SSH_AUTH_SOCK; export SSH_AUTH_SOCK; $look")" $'agent\n3'
	same "$(with "${mounts[@]}" --allow-ssh alpha "ssh alpha $PORT; SSH_AUTH_SOCK=$SSH_AUTH_SOCK; $look")" "$ALPHA"$'\n0'
}

@test "a key that the host saves anew during the run stays unreadable" {
	mkdir ~/keys && mv ~/.ssh/first ~/keys
	settings alpha "Port $ALPHA" 'IdentityFile ~/keys/first'
	start_run --mount-home --allow-ssh alpha
	cp -p ~/keys/first ~/keys/new && mv ~/keys/new ~/keys/first
	run ! during 'cat ~/keys/first'
	finish_run
}

@test "an IdentityFile that is missing does not open the agent's other keys" {
	start_agent ~/.ssh/second
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/absent'
	refused 125 'IdentityFile ~/.ssh/absent does not exist' aw --allow-ssh alpha -- true
}

@test "grants that share a name are told apart by port and by user, in any order" {
	ask="ssh alpha $PORT; ssh -p $BETA alpha $PORT; ssh -p $BETA 127.0.0.1 $PORT; ssh other@127.0.0.1 echo '\$USER'"
	wanted=$(printf '%s\n' "$ALPHA" "$BETA" "$BETA" other)
	same "$(with --allow-ssh alpha --allow-ssh "alpha:$BETA" --allow-ssh other@alpha "$ask")" "$wanted"
	same "$(with --allow-net=none --allow-ssh "alpha:$BETA" --allow-ssh alpha --allow-ssh other@alpha "$ask")" "$wanted"
	echo "* $(public gate)" >>~/.ssh/known_hosts
	same "$(with --allow-ssh alpha --allow-ssh alpha:22 --allow-ssh '[::1]:2' "ssh alpha $PORT")" "$ALPHA"
}

@test "beside a closed network just that host and port open" {
	for network in --allow-net=none --allow-domain=example.invalid; do
		run -0 with --allow-ssh alpha "$network" "
			ssh alpha $PORT
			for port in $ALPHA $BETA; do (: </dev/tcp/127.0.0.1/\$port) 2>/dev/null && echo open \$port; done
			! ssh -p $BETA alpha true"
		same "${lines[0]}" "$ALPHA"
		lacks "$output" 'open '
		contains "$output" "--allow-ssh alpha opens only port $ALPHA"
	done
	with --allow-ssh alpha ": </dev/tcp/127.0.0.1/$BETA"
}

@test "ProxyJump runs outside in every mode, and the jump's key never serves inside" {
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' "ProxyJump beta,other@127.0.0.1:$GATE"
	more_settings beta "Port $BETA"
	more_settings '* !alpha' 'IdentityFile ~/.ssh/second'
	for network in host none; do
		before=$(grep -c 'Accepted publickey for other' "$KEYS/gate.log" || true)
		same "$(with --allow-ssh alpha --allow-net=$network "ssh alpha $PORT; ssh-add -L")" \
			"$ALPHA"$'\n'"$(public first) alpha"
		same "$(grep -c 'Accepted publickey for other' "$KEYS/gate.log")" $((before + 1))
	done
	run -255 with --allow-ssh alpha "$BARE -p $GATE other@127.0.0.1 true"
}

@test "ProxyCommand runs outside, and the user hears why it failed" {
	needs socat
	script ../proxy '#!/bin/sh' 'echo "$@" >~/arguments' 'exec socat - "TCP:127.0.0.1:$2"'
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' 'HostName far.invalid' 'HostKeyAlias near' \
		'ProxyCommand ~/proxy %h %p %r %n %k %%'
	echo "near $(public alpha)" >~/.ssh/known_hosts
	same "$(with --allow-ssh alpha --allow-net=none "ssh far.invalid $PORT")" "$ALPHA"
	same "$(cat ../arguments)" "far.invalid $ALPHA me alpha near %"

	script ../proxy '#!/bin/sh' 'echo no ticket >&2' 'exit 1'
	run -255 with --allow-ssh alpha 'ssh alpha true'
	contains "$output" 'agentwrap: the proxy for alpha has failed: no ticket; '
}

@test "an unknown host is an error, and a changed or revoked key is refused" {
	echo "[127.0.0.1]:$ALPHA $(public spare)" >~/.ssh/known_hosts
	with --allow-ssh alpha 'ssh alpha true'
	echo "@revoked * $(public spare)" >>~/.ssh/known_hosts
	run -255 with --allow-ssh alpha "ssh alpha true || $BARE -o HostKeyAlgorithms=ecdsa* -p $ALPHA 127.0.0.1 true"
	contains "$output" 'Host key verification failed'
	contains "$output" 'Permission denied'

	echo "[127.0.0.1]:$ALPHA $(public gate)" >~/.ssh/known_hosts
	run -255 with --allow-ssh alpha 'ssh alpha true'
	contains "$output" 'Host key verification failed'
	# To ssh, "none" is no file's name.
	mv ~/.ssh/known_hosts none
	more_settings alpha 'GlobalKnownHostsFile none'
	refused 125 "no key for 127.0.0.1 port $ALPHA; connect to it once with ssh" aw --allow-ssh alpha -- true
}

@test "certificates serve for the host and for the user" {
	"$HOST" ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/new
	"$HOST" ssh-keygen -q -s "$KEYS/ca" -I new -n me ~/.ssh/new.pub
	mv ~/.ssh/new-cert.pub ~/.ssh/issued
	echo "@cert-authority *.test $(public ca)" >"$ETC/ssh_known_hosts"
	settings beta "Port $BETA" 'HostKeyAlias beta.test' 'IdentityFile ~/.ssh/new' 'CertificateFile ~/.ssh/issued'
	contains "$(with --allow-ssh beta "ssh beta $KEY")" ssh-ed25519-cert

	# The authority has certified this server, but under another name than the granted one.
	settings delta "Port $BETA" 'HostKeyAlias delta.test' 'IdentityFile ~/.ssh/first'
	run -255 with --allow-ssh delta "$BARE -p $BETA 127.0.0.1 true"
	contains "$output" 'Permission denied'
}

@test "only harmless settings go inside, and a dry run shows the grant but loads no key" {
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' 'ServerAliveInterval 77' 'SetEnv TOKEN=hidden' \
		'ForwardAgent yes' 'User "a\\b #c"'
	more_settings hidden
	run -0 with --allow-ssh alpha 'ssh -GT alpha; cat ~/.ssh/config /etc/ssh/ssh_config'
	contains "$output" 'serveraliveinterval 77'
	contains "$output" 'user a\b #c'
	contains "$output" 'forwardagent no'
	lacks "$output" hidden

	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/locked'
	contains "$(aw --dry-run --allow-ssh alpha)" "alpha: 127.0.0.1 port $ALPHA, as me or git, with $HOME/.ssh/locked"
}

@test "a missing or an old OpenSSH is named" {
	mkdir ../bin
	refused 125 'ssh is not installed; install the package openssh-client' \
		env PATH="$HOME/bin" "$REAL" --allow-ssh alpha -- /bin/true
	script ../bin/ssh '#!/bin/sh' 'echo OpenSSH_8.4p1 >&2'
	PATH=$HOME/bin:$PATH refused 125 'it is OpenSSH_8.4p1; install OpenSSH 8.9' aw --allow-ssh alpha -- true
}

has_ended() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

@test "the agent and a proxy's children die with agentwrap, and leave nothing behind" {
	script ../proxy '#!/bin/sh' 'sleep 1000 &' 'touch ~/started' wait
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' 'ProxyCommand ~/proxy'
	mkdir ../tmp
	for signal in TERM KILL; do
		rm -f ../started
		TMPDIR=$HOME/tmp start_run --allow-ssh alpha
		during 'ssh alpha true &>/dev/null &'
		eventually test -e ../started
		pids=$(descendants "$RUN_PID")
		names=$(for pid in $pids; do cat "/proc/$pid/comm" || true; done)
		contains "$names" ssh-agent
		contains "$names" sleep
		kill -"$signal" "$RUN_PID"
		finish_run || true
		for pid in $pids; do eventually has_ended "$pid"; done
		same "$(ls -A ../tmp)" ''
	done
}

@test "ssh works although the files that its config includes belong to nobody inside" {
	needs_root
	put "$ETC/ssh_config.d/site.conf" 'Include policy/*'
	put "$ETC/policy/limits" 'ServerAliveInterval 77'
	settings alpha "Port $ALPHA" 'IdentityFile ~/.ssh/first' 'ProxyJump gate'
	more_settings gate "Port $GATE" 'IdentityFile ~/.ssh/second'
	chown 61001 "$ETC/ssh_config.d/site.conf"
	contains "$(with --allow-net=none 'ssh -GT any')" 'serveraliveinterval 77'
	contains "$(with --allow-net 'ssh -GT any')" 'serveraliveinterval 77'
	chown 0 "$ETC/ssh_config.d/site.conf"
	contains "$(with --allow-ssh alpha 'ssh alpha true; ssh -GT alpha')" 'serveraliveinterval 77'

	# For an ordinary user, whose second run finds a layer and enters a user namespace itself.
	rm -r "$STATE"
	sed -i 's/^me:\*:0:0:/me:*:61000:61000:/' "$HOST.passwd"
	chown -R 61000:61000 ~
	chmod a+x "$BATS_RUN_TMPDIR"
	script "$AGENTWRAP" '#!/bin/bash' \
		"exec ${HOST@Q} setpriv --reuid 61000 --regid 61000 --clear-groups ${REAL@Q} \"\$@\""
	run -0 with --allow-net=none 'touch file; ssh -GT any'
	contains "$output" 'serveraliveinterval 77'
	contains "$(with --allow-net 'ssh -GT any')" 'serveraliveinterval 77'
	same "$(with --allow-ssh alpha "ssh alpha $PORT")" "$ALPHA"
}
