#!/bin/sh
# shellcheck disable=SC1091,SC2034,SC2317
# Starts a diff or merge tool by way of git's own library for that, which knows the tools and their settings.
#
#     MODE PATH=... PROJECT TOOL                                    prints the tool's name and two of its settings
#     MODE PATH=... PROJECT TOOL DIRECTORY LOCAL REMOTE MERGED [BASE]    runs it in DIRECTORY
#
# MODE is diff or merge. An empty TOOL stands for the one in git's config.
TOOL_MODE=$1 project=$3 wanted=$4
export "${2?}"
unset GIT_PREFIX
cd "${5:-/}" || exit 126

# The settings are those of the host's repository, though the tool does not start there.
git() {
	case $1 in
	config) command git -C "$project" "$@" ;;
	*) command git "$@" ;;
	esac
}

library=$(git --exec-path) || exit 127
. "$library/git-mergetool--lib"

if [ $# -eq 4 ]; then
	[ -n "$wanted" ] || diff_mode || wanted=$(git config merge.tool)
	[ -n "$wanted" ] || merge_mode || wanted=$(git config diff.tool || git config merge.tool)
	[ -n "$wanted" ] || wanted=$(guess_merge_tool 2>/dev/null)
	# The library would read a name with a slash as the path of a script.
	case $wanted in
	'') echo "none is installed that git knows" >&2 && exit 1 ;;
	*/*) false ;;
	*) (initialize_merge_tool "$wanted") ;;
	esac || { echo "git knows none by the name '$wanted'" >&2 && exit 1; }
	initialize_merge_tool "$wanted"
	(get_merge_tool_path "$wanted") >/dev/null || exit 1
	printf '%s\n' "$wanted" "$(git config --bool difftool.prompt)" "$(git config --bool difftool.trustExitCode)"
	exit
fi

LOCAL=$6 REMOTE=$7 MERGED=$8 BASE=${9:-$8} BACKUP=$PWD/started
initialize_merge_tool "$wanted" && program=$(get_merge_tool_path "$wanted") || exit 127

# Runs an editor so that the text of a file sets none of its options. A vimrc is read after --cmd, hence the autocmd.
guarded() {
	editor=$1
	shift
	case ${editor##*/} in
	emacs) command "$editor" --eval '(setq enable-local-variables nil)' "$@" ;;
	*) command "$editor" --cmd 'augroup agentwrap' --cmd 'autocmd BufReadPre * set nomodeline modelines=0' \
		--cmd 'augroup END' "$@" ;;
	esac
}
guarded_program() { guarded "$program" "$@"; }
for name in vim vimdiff gvim gvimdiff nvim emacs; do
	eval "$name() { guarded $name \"\$@\"; }"
	[ "${program##*/}" != "$name" ] || get_merge_tool_path() { echo guarded_program; }
done

# A tool that fails has settled nothing, whatever it wrote, unless the user's config distrusts its status.
exit_code_trustable() { true; }
# These are for the tool. The files must stay until it has ended.
trap : HUP INT QUIT
trap 'command -p rm -f "$BACKUP"' EXIT
run_merge_tool "$wanted" "$([ -s "${9-}" ] && echo true || echo false)"
