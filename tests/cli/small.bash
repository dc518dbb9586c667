# For the tests that act on a running sandbox: a small repository, and a way to print all that it holds.

# shellcheck disable=SC2034
TREE='find . -mindepth 1 -name .git -prune -o -printf "%p %y %m %l\n" -type f -exec cksum {} + | sort'

setup() {
	common_setup
	mkdir -p src/deep
	seq 20 >notes
	echo one >src/a
	echo two >src/b
	echo three >src/deep/c
	echo /out/ >.gitignore
	git init -q && git add -A && git commit -qm first
}
