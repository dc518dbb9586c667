#!/usr/bin/env bats
# --profile, and how the sources of grants overrule each other.
load ../cli/common
load ../cli/running

network() { aw --dry-run --json "$@" | jq -r '[.network.mode] + [.grants[] | select(.name == "domain").detail | split(" ")[0]] | join(" ")'; }

@test "a shipped profile opens its hosts but not the network" {
	for file in "$SOURCE"/profiles/*.ini; do
		name=$(basename "$file" .ini)
		grep -q '^domain' "$file" || continue
		same "$(network --clearenv --profile "$name")" "none $(sed -n 's/^domain = //p' "$file" | tr '\n' ' ' | sed 's/ $//')"
	done
	contains "$(aw --dry-run --profile npm)" '(profile npm:3)'
}

@test "the user's profile shadows a shipped one, however it was saved" {
	mkdir -p "$STATE/profiles"
	printf '\xef\xbb\xbf[Network]\r\n  Domain = Mirror.Example.org.\r\n' >"$STATE/profiles/npm.ini"
	same "$(network --profile npm)" 'none mirror.example.org'
}

@test "a profile overrules the config and what it includes, and yields to the command line" {
	config '[env]' 'set = A=config' 'set = B=config' 'set = C=config' 'set = D=config' '[run]' 'profile = outer'
	profile outer '[env]' 'set = C=outer' 'set = D=outer' '[run]' 'profile = inner'
	profile inner '[env]' 'set = B=inner' 'set = C=inner'
	same "$(quietly --setenv D typed -- sh -c 'echo $A $B $C $D')" 'config inner outer typed'
}

@test "a bad profile is refused by name and line" {
	refused 125 'use one of cargo, claude,' aw --profile nmp -- true
	refused 2 "not one profile's name" aw --profile ../config -- true
	profile bad '[network]' 'domain = https://example.org/'
	refused 125 'profiles/bad.ini:2' aw --profile bad -- true
	profile bad '[run]' 'profile = npm' 'profile = nmp'
	refused 125 'profiles/bad.ini:3: there is no profile nmp' aw --profile bad -- true
}

@test "profiles that include each other are refused, and one that is included twice is not" {
	profile a '[run]' 'profile = npm' 'profile = b'
	profile b '[run]' 'profile = npm'
	same "$(network --profile a)" "$(network --profile npm)"
	profile b '[run]' 'profile = npm' 'profile = a'
	refused 125 'profiles/b.ini:3: profiles include each other (a -> b -> a)' aw --profile a -- true
	profile a '[run]' 'profile = a'
	refused 125 'profiles/a.ini:2: profiles include each other (a -> a)' aw --profile a -- true
}

@test "a profile that a sandbox could change is refused" {
	put mine.ini '[env]'
	put ~/safe.ini '[env]'
	mkdir -p "$STATE/profiles"
	ln -s "$PROJECT/mine.ini" ~/safe.ini "$STATE/profiles"
	quietly --profile safe -- true
	refused 125 'where a sandbox could change it' aw --profile mine -- true
}

@test "the higher source decides between the network's mode and a list of hosts" {
	config '[network]' 'allow = host'
	same "$(network --allow-domain a.example)" 'none a.example'
	same "$(network --profile npm)" host
	config '[network]' 'domain = a.example'
	same "$(network --allow-domain b.example)" 'none a.example b.example'
	same "$(network --allow-net)" host
	same "$(network --allow-net=none)" none
	same "$(network --allow-net=none --allow-domain b.example)" 'none b.example'
	refused 2 'would limit nothing' aw --allow-net --allow-domain b.example -- true
}

@test "a file that both opens the network and lists hosts is refused, whatever else is applied" {
	config '[network]' 'allow = host' 'domain = a.example'
	refused 125 'would limit nothing' aw --profile npm -- true
	config
	profile both '[network]' 'allow = host' 'domain = a.example'
	refused 125 'would limit nothing' aw --profile both --profile npm -- true
	profile open '[network]' 'allow = host' '[run]' 'profile = npm'
	same "$(network --profile open)" host
}
