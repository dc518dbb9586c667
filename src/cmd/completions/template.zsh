#compdef agentwrap
# Completion of agentwrap for zsh. The build writes the option table into it.

# LIST [TAG]: offers the names that --list=LIST prints, or only those with TAG in the second column.
__agentwrap_names() {
	local line expl
	local -a names columns
	for line in ${(f)"$(_call_program $1 ${(q)program} --list=$1 2>/dev/null)"}; do
		columns=(${=line})
		[[ -n $2 && $columns[2] != $2 ]] || names+=($columns[1])
	done
	_wanted $1 expl ${2:-$1} compadd -a names
}

__agentwrap_hosts() {
	local line
	local -a aliases_of_ssh
	[[ ! -r ~/.ssh/config ]] || for line in ${(f)"$(<~/.ssh/config)"}; do
		[[ $line != [[:blank:]]#(#i)host[[:blank:]]* ]] || aliases_of_ssh+=(${${${=line}[2,-1]}:#*[*?!]*})
	done
	_alternative 'hosts:host:_hosts' 'aliases:ssh alias:compadd -a aliases_of_ssh'
}

__agentwrap_value() {
	local expl
	case $1 in
	path) _files ;;
	paths) compset -P 1 '*:'; _files ;;
	directory) _wanted directories expl directory _path_files -/ ;;
	choice) _wanted values expl value compadd -- ${@:2} ;;
	variable) _parameters -g '*export*' ;;
	host) __agentwrap_hosts ;;
	profile) __agentwrap_names profiles ;;
	agent) __agentwrap_names profiles agent ;;
	docs) __agentwrap_names docs ;;
	*) _message -e values value ;;
	esac
}

_agentwrap() {
	local program=${${(Q)words[1]}/#\~\//$HOME/} dashes=${words[(ie)--]}
	whence -p -- $program >/dev/null || program=agentwrap

	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		return
	fi

	local -a table=(
		# The option table goes here.
	)
	words=("${(@)words[1,dashes > CURRENT ? dashes - 1 : -1]}")
	_arguments : $table '*:project: __agentwrap_value directory'
}

_agentwrap "$@"
