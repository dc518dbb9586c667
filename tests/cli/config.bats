#!/usr/bin/env bats
# The config file, in both of its formats.
# shellcheck disable=SC2088
load common
load running

# The plan, without line numbers.
plan() { aw --dry-run -- true | sed 's/config:[0-9]*/config/'; }

bad_line() {
	config '# comment' "$1" "$2"
	refused 125 "$3" aw -- true
	refused 125 '~/.agent_sandboxes/config:3: ' aw -- true
}

@test "the first run writes the template into a private directory, and no run overwrites it" {
	inside true
	aw --print-config | sed '/^## Built in/,$d' | sed '$d' | cmp - "$STATE/config"
	same "$(stat -c %a "$STATE")" 700
	config '# mine'
	chmod 755 "$STATE"
	inside true
	same "$(cat "$STATE/config")" '# mine'
	same "$(stat -c %a "$STATE")" 700
}

@test "every mount option has a key" {
	mkdir ~/ro ~/rw ~/a:b ~/overlay ~/skipped ~/needed
	put ~/ro/secret
	export PLACE=~/rw
	config '[mounts]' 'ro = ~/ro' 'rw = $PLACE:/mnt/rw' 'to-ro = ~/a:b -> /mnt/r:o' 'to-rw = ${HOME}/a:b -> /mnt/r:w' \
		'overlay = ~/overlay' 'rw-create = ~/made/here' 'ro-require = ~/needed' 'rw-require = ~/needed:/mnt/needed' \
		'skip = skipped' 'ro = ~/skipped' 'mask = ~/ro/secret'
	inside 'touch /mnt/{rw,r:w,needed}/new ~/{overlay,made/here}/new; test -e /mnt/r:o/new -a -e ~/needed/new -a ! -e ~/skipped
		! touch ~/ro/new && ! touch /mnt/r:o/new && ! touch ~/needed/new && ! cat ~/ro/secret'
	same "$(cd && find . -name new ! -path './.agent*' | sort | xargs)" './a:b/new ./made/here/new ./needed/new ./rw/new'

	config '[mounts]' 'home = yes'
	inside 'cat ~/ro/secret'
}

@test "the engine and the output have keys" {
	config '[run]' "backend = $ENGINE" '[output]' 'quiet = true'
	contains "$("$AGENTWRAP" -- stat -f -c %T . 2>&1)" "$([ "$ENGINE" = fuse ] && echo fuse || echo overlay)"
	same "$(aw -- true 2>&1)" ''
	contains "$(aw --verbose -- true 2>&1)" 'agentwrap: '
}

@test "a missing source is skipped and named by --verbose, unless it is required" {
	config '[mounts]' 'ro = ~/missing' 'rw = $NOT_SET/etc'
	lacks "$(aw -- true 2>&1)" missing
	run -0 aw --verbose -- test ! -w /etc
	contains "$output" "config:2: skipping $HOME/missing"
	contains "$output" 'config:3: skipping $NOT_SET/etc'
	config '[mounts]' 'ro-require = ~/missing'
	refused 125 "config:2: cannot mount $HOME/missing" aw -- true
}

@test "a bad line is refused with its file, its number and the fix" {
	bad_line '[mounts]' 'overlai = ~/a' "did you mean 'overlay' in [mounts]?"
	bad_line '[mount]' 'ro = ~/a' "did you mean 'ro' in [mounts]?"
	bad_line '[mounts]' 'mount-ro = ~/a' "did you mean 'ro' in [mounts]?"
	bad_line '' 'ro = ~/a' 'before any section'
	bad_line '[mounts]' '~/a' "neither '[section]' nor 'key = value'"
	bad_line '' '[mounts' "neither '[section]' nor 'key = value'"
	bad_line '[mounts]' 'ro =' 'the value is empty'
	bad_line '[mounts]' 'ro = data' 'not a full path'
	bad_line '[mounts]' 'home = maybe' 'use true or false'
	bad_line '[env]' 'set = EDITOR' "put '=' between"
	bad_line '[network]' 'allow = host.' 'use one of'
	[ ! -e "$(sandbox_dir)" ]
	aw --help
}

@test "a line that would be misread is refused" {
	bad_line '' '[env] unset = AWS_*' "text follows the section's name"
	bad_line '[mounts]' 'mask = ~/a ~/b' 'looks like a list'
	bad_line '[mounts]' 'skip = .claude, .gemini' 'looks like a list'
	bad_line '[mounts]' 'ro = /usr/share /usr/lib' 'looks like a list'
	bad_line '[mounts]' 'ro = /a,/b' 'looks like a list'
	bad_line '[mounts]' 'ro = ~/a -> /b' 'write SRC:DEST'
	bad_line '[env]' 'set = export A=1' "not a variable's name"
	bad_line '[env]' 'set = PATH=/a:$PATH' '$PATH is not expanded'
	bad_line '[env]' 'unset = A, B' 'give each on its own'
	bad_line '[env]' $'unset =\xc2\xa0AWS_*' 'no-break space'
}

@test "a mount that is missing because of a glob or an escape is not skipped in silence" {
	config '[mounts]' 'ro = ~/data/*' 'ro = ~/my\ dir' 'ro = ~/absent'
	same "$(quietly -- true 2>&1 | grep -c skipping)" 2
}

@test "a config means the same however an editor saved it" {
	mkdir ~/a ~/'b é'
	config '[mounts]' 'ro = ~/a' 'rw = ~/b é:/mnt' '' '[network]' 'allow = host' '[env]' 'clear = true'
	cp "$STATE/config" ../plain
	wanted=$(plan)
	contains "$wanted" "/mnt from $HOME/b é"
	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/^/\t /' 's/$/  /' 's/$/ ; note/' 's/$/ #note/' 's/ = /=/' \
		's/= \(.*\)/= "\1"/' 's/^[][a-z]*/\U&/; s/host\|true/\U&/' "1i# $(printf 'long %.0s' {1..99})"; do
		sed "$edit" ../plain >"$STATE/config"
		same "$(plan)" "$wanted"
	done
	tr '\n' '\r' <../plain | head -c -1 >"$STATE/config"
	same "$(plan)" "$wanted"
}

@test "long values and quoted comment marks arrive whole" {
	long=$(printf 'word %.0s' {1..200})end
	config '[env]' "set = LONG=$long" 'set = ONE="a ; b # c" ; note' "set = 'TWO=a;b #c'" "set = THREE=it's#1 ; it's a note"
	same "$(quietly -- printenv LONG ONE TWO THREE)" "$(printf '%s\n' "$long" 'a ; b # c' 'a;b #c' "it's#1")"
}

@test "a config that is no text of a sensible size is refused" {
	config '[mounts]'
	printf '\xff\xfe[\0m\0' >"$STATE/config"
	refused 125 'save it as UTF-8' aw -- true
	truncate -s 2M "$STATE/config"
	refused 125 'larger than 1 MiB' aw -- true
	rm "$STATE/config" && ln -s gone "$STATE/config"
	refused 125 'cannot read' aw -- true
}

@test "a config that a sandbox could change grants nothing" {
	mkdir -p "$STATE" ~/dotfiles
	printf '[env]\nset = ONE=1\n' >~/dotfiles/agentwrap
	ln -s ~/dotfiles/agentwrap "$STATE/config"
	same "$(inside 'echo $ONE')" 1
	refused 125 'where a sandbox could change it' aw ~/dotfiles -- true
	refused 125 'where a sandbox could change it' aw --mount-rw ~/dotfiles -- true
	refused 125 'where a sandbox could change it' aw --mount-rw ~/dotfiles/agentwrap -- true

	mkdir ~/links
	ln -s ~/dotfiles/agentwrap ~/links/config
	ln -sf ~/links/config "$STATE/config"
	refused 125 "through $HOME/links/config" aw --mount-rw ~/links -- true
	rm "$STATE/config"
	ln -s "$STATE" ~/links/state
	AGENTWRAP_HOME=~/links/state refused 125 "through $HOME/links/state" aw --mount-rw ~/links -- true
}

@test "a sandbox cannot put another state directory in the place of its own" {
	export AGENTWRAP_HOME=~/scratch/me/tools/state
	mkdir -p ~/scratch/other
	quietly --mount-rw ~/scratch -- sh -ec 'cd ~/scratch; mv other moved; touch me/tools/new
		for dir in me me/tools me/tools/state; do mv $dir $dir.old || echo kept; done' >../out
	same "$(xargs <../out)" 'kept kept kept'
}

@test "the script's format is evaluated by bash, and left as it is" {
	put ~/'a $dir/file' one
	mkdir ~/rw ~/dropped
	config '# agentwrap config v1' 'base=$HOME' 'SANDBOX_RO_MOUNTS=(' '  "$base/a \$dir:/mnt/ro"  # a note' \
		'  ~/missing ~/dropped' ')' 'if [ -d ~/rw ]; then SANDBOX_RW_MOUNTS+=(~/rw); fi' 'SANDBOX_NO_MOUNTS=(dropped)' \
		'SANDBOX_ENV=("TWO=a=b c")' 'echo noise' '[ -d ~/absent ] || return' 'SANDBOX_ENV=()'
	before=$(cat "$STATE/config")
	same "$(inside 'cat /mnt/ro/file; echo "$TWO"; touch ~/rw/new; test ! -e ~/dropped')" $'one\na=b c'
	[ -f ~/rw/new ]
	same "$(cat "$STATE/config")" "$before"
}

@test "a broken config in the script's format stops the run" {
	config 'SANDBOX_RO_MOUNTS=(~/a'
	refused 125 'bash cannot evaluate ~/.agent_sandboxes/config' aw -- true
	config 'SANDBOX_NO_MOUNTS=(.ssh)' 'exit'
	refused 125 'bash cannot evaluate' aw -- true
	config 'mask = ~/.ssh' 'SANDBOX_ENV=(A=1)'
	refused 125 'mask: command not found' aw -- true
	config 'SANDBOX_ENV=(EDITOR)'
	refused 125 'write VAR=VALUE' aw -- true
}

@test "a config that mounts an agent's state read-write is obeyed, and each run says so" {
	mkdir ~/.claude
	config 'SANDBOX_RW_MOUNTS=(~/.claude)'
	contains "$(quietly -- touch ~/.claude/new 2>&1)" 'mounts ~/.claude read-write'
	[ -f ~/.claude/new ]
	config '[mounts]' 'ro = ~/.claude'
	lacks "$(aw -- true 2>&1)" read-write
}
