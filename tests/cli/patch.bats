#!/usr/bin/env bats
# --check-diff --patch and --stat.
# shellcheck disable=SC2016
load common

# All that git can say of a tree.
describe() {
	(cd "$1" && find . -type l -printf '%p -> %l\0' -o -type f -perm -u+x -printf '%p executable\0' \
		&& find . -type f -exec sha1sum -z {} +) | sort -z | tr '\0' '\n'
}

# The patch turns a copy of the project into what a sync makes of it, and back.
applies_like_a_sync() {
	local copy=$BATS_TEST_TMPDIR/copy patch=$BATS_TEST_TMPDIR/patch before
	before=$(describe .)
	cp -a . "$copy"
	aw --check-diff --patch >"$patch"
	git -C "$copy" apply --whitespace=nowarn "$patch"
	aw --quiet --sync-out "$@"
	same "$(describe "$copy")" "$(describe .)"
	[ "$(describe .)" != "$before" ]
	git -C "$copy" apply --whitespace=nowarn --reverse "$patch"
	same "$(describe "$copy")" "$before"
}

# What git says of the pending changes, which this applies.
gits_own_diff() {
	local git=(git --git-dir="$BATS_TEST_TMPDIR/git" --work-tree=.)
	"${git[@]}" init -q
	"${git[@]}" add -A
	"${git[@]}" commit -qm before
	aw --quiet --sync-out
	"${git[@]}" add -A
	"${git[@]}" diff --cached "$@"
}

@test "a patch of text is the one that git writes" {
	seq 30 >edited
	printf 'one\ntwo' >unfinished
	printf 'one\r\ntwo\r\n' >crlf
	echo gone >gone
	echo run >script
	touch was-empty
	ln -s edited link
	inside 'sed -i "s/^2$/two/; s/^25$/x/" edited; printf "one\ntwo\n" >unfinished; printf "one\r\n2\r\n" >crlf
		rm gone; chmod +x script; echo full >was-empty; : >empty; ln -sfn crlf link
		echo 1 >"a space"; echo 2 >café; echo 3 >"$(printf "q\"\\\\\t\n\377")"'
	same "$(aw --check-diff --patch)" "$(gits_own_diff)"
}

@test "edits of text apply with git apply" {
	seq 30 >edited
	printf 'one\ntwo\n' >loses-newline
	printf 'one\ntwo' >keeps-none
	printf 'one\r\ntwo\r\n' >crlf
	printf -- '-- a/x\n++ b/x\n' >looks-like-a-patch
	echo full >emptied
	touch empty-and-gone
	echo both >mode-and-text
	inside 'sed -i "s/^2$/two/; /^25$/d" edited; printf "one\ntwo" >loses-newline; printf "1\ntwo" >keeps-none
		printf "one\r\n2\r\n\r" >crlf; printf "++ b/y\n\\\\ x\n" >looks-like-a-patch; : >emptied; rm empty-and-gone
		mkdir -p new/deep; touch new/deep/empty; echo more >>mode-and-text; chmod +x mode-and-text
		printf "\033[2J\377\n" >escapes'
	applies_like_a_sync
}

@test "each type of file replacing each other applies with git apply" {
	make='case $2 in file) echo "$1 $3" >"$1" ;; link) ln -s "$1-$3" "$1" ;; dir) mkdir "$1"; echo "$1 $3" >"$1/in" ;; esac'
	for from in file link dir none; do
		for to in file link dir none; do
			sh -c "$make" sh "$from-$to" "$from" old
		done
	done
	make=$make inside 'for from in file link dir none; do for to in file link dir none; do
		rm -rf $from-$to; sh -c "$make" sh $from-$to $to new; done; done'
	applies_like_a_sync
}

@test "odd names apply with git apply" {
	names=('a b' ' lead' 'trail ' -dash 'q"uote' 'back\slash' $'new\nline' $'t\tab' $'\033[2J' $'\377\376' é 'dir b/c d' dev/null)
	mkdir edit gone move
	for name in "${names[@]}"; do
		for dir in edit gone move; do
			mkdir -p "$(dirname "$dir/$name")"
			echo "$dir $name" >"$dir/$name"
		done
	done
	inside 'find edit -type f -exec sh -c "echo more >>\"\$1\"" sh {} \; ; cp -r gone empty; rm -r gone
		find empty -type f -exec truncate -s0 {} +; mv move "moved to"'
	applies_like_a_sync
}

@test "a rename is shown as one, with its change of mode" {
	seq 100 >old
	mkdir dir
	echo inner >dir/file
	ln -s file dir/link
	inside 'mv old new; chmod +x new; mv dir place'
	run -0 aw --check-diff --patch
	contains "$output" $'old mode 100644\nnew mode 100755\nsimilarity index 100%\nrename from old\nrename to new'
	contains "$output" $'rename from dir/file\nrename to place/file'
	lacks "$output" '@@'
	applies_like_a_sync
}

@test "a rename whose old name is excluded is an addition" {
	echo text >old
	inside 'mv old new'
	run -0 aw --check-diff --patch --sync-exclude old
	contains "$output" 'new file mode 100644'
	lacks "$output" old
}

@test "binary files of any length apply with git apply" {
	head -c 5000 /dev/urandom >edited
	printf '\0gone' >gone
	echo text >becomes-binary
	inside 'printf "\0" >>edited; rm gone; printf "\0" >becomes-binary
		for size in 1 2 3 4 33 34 35 36 37 88 4095 4096 4097 70000; do
			{ printf "\0"; head -c $((size - 1)) /dev/zero | tr "\0" "\377"; } >new-$size
		done'
	applies_like_a_sync
}

@test "a binary patch is compressed as well as git's own, and applies whatever the length of its last line" {
	inside 'head -c 2M /dev/zero >zeros'
	[ "$(aw --check-diff --patch | wc -c)" -lt 12500 ]
	inside 'for size in $(seq 30 100) 9M; do { printf "\0"; head -c $size /dev/urandom; } >random-$size; done'
	applies_like_a_sync
}

@test "a text file too large to compare goes as a binary patch" {
	inside 'yes | head -c 8388609 >large'
	contains "$(aw --check-diff --patch | head -5)" $'GIT binary patch\nliteral 8388609'
	applies_like_a_sync
}

@test "a text of very many lines gets one hunk, which applies" {
	seq 250001 >long
	for name in middle ends grows shrinks unfinished; do cp long "$name"; done
	inside 'sed -i "s/^1000$/x1000/" middle; sed -i "1d; \$s/1$/2/" ends; echo more >>grows; sed -i "\$d" shrinks
		truncate -s -1 unfinished'
	run -0 aw --check-diff --patch --sync-exclude ends
	same "$(grep '^@@' <<<"$output" | xargs)" \
		'@@ -249999,3 +249999,4 @@ @@ -997,7 +997,7 @@ @@ -249998,4 +249998,3 @@ @@ -249998,4 +249998,4 @@'
	contains "$(aw --check-diff --stat --sync-only ends)" '250000 insertions(+), 250001 deletions(-)'
	applies_like_a_sync
}

@test "a text of very many lines that both sides changed is a conflict" {
	seq 250000 >merges
	seq 250001 >too-long
	inside 'sed -i 2d merges too-long'
	sed -i 20d merges too-long
	run -1 aw --sync-out
	pending_is 'M too-long (conflict: the host changed it too)'
}

@test "a large file is streamed, not held in memory" {
	not_sanitized
	inside 'head -c 64M /dev/urandom >large'
	size=$(ulimit -v 60000 && set -o pipefail && aw --check-diff --patch | wc -c)
	[ "$size" -gt $((64 * 1024 * 1024)) ]
}

@test "a huge file is summed up for a person without being read" {
	inside 'truncate -s 1T huge'
	contains "$(aw --check-diff --patch --color=always)" 'b/huge differ (0 -> 1099511627776 bytes)'
	contains "$(aw --check-diff --stat)" ' huge | Bin 0 -> 1099511627776 bytes'
}

@test "a merged file's patch keeps the host's edit" {
	seq 30 >file
	inside 'sed -i "s/^2$/sandbox/" file'
	sed -i 's/^25$/host/' file
	run -0 aw --check-diff --patch
	contains "$output" '+sandbox'
	lacks "$output" 'host'
	applies_like_a_sync
}

@test "a conflict is named before the first diff" {
	echo base | tee a >file
	inside 'echo sandbox | tee a >file'
	echo host >file
	run -0 aw --check-diff --patch
	same "${lines[0]}" '# M file (conflict: the host changed it too)'
	contains "$output" $'-host\n+sandbox'
	applies_like_a_sync --force
}

@test "what git cannot take is readable in comments, and the rest applies" {
	echo secret >private
	mkdir was-empty
	inside 'mkfifo pipe; mkdir empty .GIT; rmdir was-empty; chmod 600 private; echo plain >plain; ln -s plain .gitmodules
		printf "run me\ndiff --git a/evil b/evil\n\033[2J\n" >.GIT/hook; echo short >git~1'
	run -0 aw --check-diff --patch
	contains "$output" $'# A pipe\n#   not applied by this patch: git has no fifos'
	contains "$output" $'# A empty/\n#   not applied by this patch: git has no empty directories'
	contains "$output" '# D was-empty/'
	contains "$output" '# M private (mode 644 -> 600)'
	contains "$output" $'# +run me\n# +diff --git a/evil b/evil\n# +\\033[2J'
	contains "$output" '# +short'
	git apply <<<"$output"
	same "$(ls -A)" $'plain\nprivate\nwas-empty'
}

@test "a file whose place git cannot clear goes into the comments too" {
	mkfifo to-file to-dir
	mkdir -p dir/empty
	echo old >dir/file
	inside 'rm -r to-file to-dir dir; mkdir to-dir; echo 1 >to-file; echo 2 >to-dir/in; echo 3 >dir; echo 4 >plain'
	run -0 aw --check-diff --patch
	same "$(grep '^# +[0-9]' <<<"$output" | xargs)" '# +3 # +2 # +1'
	git apply <<<"$output"
	same "$(find . -type f)" ./plain
}

@test "files are read whatever their modes" {
	inside 'mkdir dir; echo hidden >dir/file; chmod 000 dir/file dir'
	contains "$(aw --check-diff --patch)" '+hidden'
}

@test "a patch can be taken during a run" {
	start_run
	during 'echo early >file'
	contains "$(aw --check-diff --patch)" '+early'
	finish_run
}

@test "with nothing pending the patch is empty" {
	run -0 --separate-stderr aw --check-diff --patch --exit-code "$PROJECT"
	same "$output" ''
	same "$(aw --check-diff --stat "$PROJECT")" 'In sync.'
}

@test "a hunk is headed by its function, as git does it, and escaped for a person" {
	for name in 'int main(void)' "$(printf 'long%.0s' {1..19})name日本語" $'red\033[31m'; do
		printf '%s\n{\n' "$name" && seq 20
	done >file
	inside 'sed -i "s/^9$/nine/" file'
	run -0 aw --check-diff --patch --color=always
	contains "$output" '@@ int main(void)'
	contains "$output" '@@ red\033[31m'
	same "$(aw --check-diff --patch)" "$(gits_own_diff)"
}

@test "--stat lines up names of wide and combining characters, in any locale" {
	inside 'touch 日本語 abcde "$(printf "cafe\314\201")"'
	same "$(LC_ALL=C aw --check-diff --stat | head -n 3)" $' abcde  | 0\n cafe\314\201   | 0\n 日本語 | 0'
}

@test "--stat is the one that git writes" {
	seq 30 >edited
	seq 3 >gone
	echo moving >old
	echo run >script
	inside 'sed -i "s/^2$/two/" edited; rm gone; mv old renamed; chmod +x script; printf "\0\1" >binary; : >empty'
	same "$(aw --check-diff --stat)" "$(gits_own_diff --stat)"
}

@test "--stat scales its bars to the line, and leaves nothing pending out" {
	echo base >both
	inside 'seq 5000 >long; echo one >short; mkdir empty; mkfifo pipe; echo sandbox >both'
	echo host >both
	run -0 aw --check-diff --stat
	same "${lines[0]}" ' both   |    2 +- (conflict)'
	same "${lines[1]}" ' empty/ |    0'
	[ "${#lines[2]}" -gt 70 ]
	[ "${#lines[2]}" -lt 80 ]
	same "${lines[3]}" ' pipe   |    0'
	same "${lines[4]}" ' short  |    1 +'
	same "${lines[5]}" ' 5 files changed, 5002 insertions(+), 1 deletion(-)'
}

@test "--stat before a patch does not disturb git apply" {
	inside 'echo new >file'
	run -0 aw --check-diff --stat --patch
	same "${lines[0]}" ' file | 1 +'
	git apply <<<"$output"
	same "$(cat file)" new
}

@test "several projects each get a heading" {
	mkdir ../lib
	aw --quiet . ../lib -- sh -c 'echo 1 >one; echo 2 >../lib/two'
	run -0 aw --check-diff --patch . ../lib
	contains "$output" "# $PROJECT:"$'\ndiff --git a/one b/one'
	contains "$output" "# $HOME/lib:"$'\ndiff --git a/two b/two'
	contains "$(aw --check-diff --stat . ../lib)" "$HOME/lib:"$'\n two | 1 +'
}

@test "--json does not go with --patch or --stat" {
	for flag in --patch --stat; do
		run -2 aw --check-diff --json "$flag" "$PROJECT"
		contains "$output" "$flag is text"
	done
}

@test "a patch that cannot be written is a failure" {
	inside 'seq 5000 >file'
	run -125 bash -c '"$0" --check-diff --patch >/dev/full' "$AGENTWRAP"
	contains "$output" 'cannot write to standard output'
}
