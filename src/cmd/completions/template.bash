# Completion of agentwrap for bash. The build writes the option table into it.
# It stands alone, but needs bash-completion for the arguments of the command after --.

declare -ga __agentwrap_flags=()
declare -gA __agentwrap_table=()

# FLAG ACTIONS NEEDED HELP REST [SOURCE...]: ACTIONS has a bit for each action that takes the flag, NEEDED counts the
# values that must follow it, and REST, unless it is empty, is the source of what takes the place of projects.
__agentwrap_option() {
	__agentwrap_flags+=("--$1")
	__agentwrap_table+=(["--$1 actions"]=$2 ["--$1 needed"]=$3 ["--$1 help"]=$4 ["--$1 rest"]=$5)
	__agentwrap_table+=(["--$1 1"]=${6-} ["--$1 2"]=${7-})
}

# The option table goes here.
unset -f __agentwrap_option

# Fills args with the words up to the cursor, joined again where bash cut them at = or :, and without their quotes.
# Fails at a lone --, with the place in COMP_WORDS of what follows it in offset.
__agentwrap_split() {
	local line=${COMP_LINE:0:COMP_POINT} blanks word i
	for ((i = 0; i <= COMP_CWORD; i++)); do
		blanks=${line%%[![:space:]]*}
		line=${line#"$blanks"}
		word=${line:0:${#COMP_WORDS[i]}}
		line=${line#"$word"}
		if [[ $i != 0 && -z $blanks ]]; then
			args[-1]+=${word//[\'\"]/}
		elif [[ $i != 0 && ${args[-1]} == -- ]]; then
			offset=$i
			return 1
		else
			args+=("${word//[\'\"]/}")
		fi
	done
}

# Narrows fitting to the actions that the earlier words allow, sets rest, and leaves in due the sources of the values
# that are still to come.
__agentwrap_read() {
	local word flag i
	for word in "${args[@]:1:${#args[@]}-2}"; do
		flag=${word%%=*}
		if ((${#due[@]})); then
			due=("${due[@]:1}")
		elif [[ ${__agentwrap_table["$flag actions"]-} ]]; then
			fitting=$((fitting & ${__agentwrap_table["$flag actions"]}))
			rest=${__agentwrap_table["$flag rest"]:-$rest}
			for ((i = 1; i <= ${__agentwrap_table["$flag needed"]}; i++)); do
				[[ $i == 1 && $word == *=* ]] || due+=("${__agentwrap_table["$flag $i"]}")
			done
		fi
	done
}

# LIST [TAG]: the names that --list=LIST prints, or only those with TAG in the second column.
__agentwrap_names() {
	local program=${args[0]/#\~\//$HOME/} name tag _
	type -P -- "$program" >/dev/null || program=agentwrap
	command "$program" "--list=$1" 2>/dev/null | while read -r name tag _; do
		[[ $tag != "${2-$tag}" ]] || printf '%q\n' "$name"
	done
}

__agentwrap_hosts() {
	compgen -A hostname
	awk 'tolower($1) == "host" { for (i = 2; i <= NF; i++) if ($i ~ /^[A-Za-z0-9._-]+$/) print $i }' \
		~/.ssh/config 2>/dev/null
}

# SOURCE [LEAD]: offers the values, each after LEAD. Paths are left to readline, which knows how to quote them.
__agentwrap_value() {
	local values=() value kept=${args[-1]%"$replaced"}
	case $1 in
	path | paths) compopt -o default ;;
	directory) compopt -o dirnames ;;
	choice\ *) IFS=' ' read -ra values <<<"${1#* }" ;;
	variable) mapfile -t values < <(compgen -e) ;;
	host) mapfile -t values < <(__agentwrap_hosts) ;;
	profile) mapfile -t values < <(__agentwrap_names profiles) ;;
	agent) mapfile -t values < <(__agentwrap_names profiles agent) ;;
	docs) mapfile -t values < <(__agentwrap_names docs) ;;
	esac
	for value in "${values[@]}"; do
		value=${2-}$value
		[[ $value != "${args[-1]}"* ]] || COMPREPLY+=("${value#"$kept"}")
	done
}

__agentwrap_flag() {
	local flag i
	for flag in "${__agentwrap_flags[@]}"; do
		if [[ $flag == "${args[-1]}"* ]] && ((fitting & ${__agentwrap_table["$flag actions"]})); then
			COMPREPLY+=("$flag")
		fi
	done

	if ((${#COMPREPLY[@]} == 1)); then
		# A value that is optional has to follow an =.
		flag=${COMPREPLY[0]}
		[[ -z ${__agentwrap_table["$flag 1"]} || ${__agentwrap_table["$flag needed"]} != 0 ]] || compopt -o nospace
	elif [[ ${COMP_TYPE-} =~ ^(33|63|64)$ ]]; then
		# These kinds of completion list the matches, and insert no more than their common start.
		for i in "${!COMPREPLY[@]}"; do
			flag=${COMPREPLY[i]}
			printf -v 'COMPREPLY[i]' '%-19s %s' "$flag" "${__agentwrap_table["$flag help"]}"
		done
	fi
}

__agentwrap_command() {
	if declare -F _comp_command_offset >/dev/null; then
		_comp_command_offset "$offset"
	elif declare -F _command_offset >/dev/null; then
		_command_offset "$offset"
	elif ((offset == COMP_CWORD)); then
		compopt -o filenames
		mapfile -t COMPREPLY < <(compgen -c -- "$replaced")
	else
		compopt -o default
	fi
}

_agentwrap() {
	local replaced=$2 args=() due=() fitting=-1 rest=directory offset IFS=$' \t\n'
	COMPREPLY=()
	if ! __agentwrap_split; then
		__agentwrap_command
		return
	fi
	__agentwrap_read

	local word=${args[-1]}
	if [[ $3 == *[\<\>] || $word == *[\<\>] ]]; then
		__agentwrap_value path
	elif ((${#due[@]})); then
		__agentwrap_value "${due[0]}"
	elif [[ $word == --*=* ]]; then
		__agentwrap_value "${__agentwrap_table["${word%%=*} 1"]-}" "${word%%=*}="
	elif [[ $word == -* ]]; then
		__agentwrap_flag
	else
		__agentwrap_value "$rest"
	fi
}

complete -F _agentwrap agentwrap
