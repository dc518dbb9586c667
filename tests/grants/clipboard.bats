#!/usr/bin/env bats
# Pasting an image with --allow-clipboard, from a real X server and a real compositor.
# shellcheck disable=SC2016
load ../cli/common
load ../cli/running
load ../cli/image
load own-host

setup() {
	common_setup
	make_host
	IMAGE=$BATS_TEST_TMPDIR/image.png TEXT=$BATS_TEST_TMPDIR/text
	{ printf '\x89PNG\r\n\x1a\n\0' && head -c 3000000 /dev/urandom; } >"$IMAGE"
	echo 'BMW is my password' >"$TEXT"
}

serve_display() {
	needs Xvfb
	needs xclip
	background "${HOST[@]}" sh -c 'exec Xvfb :1 -displayfd 4 -noreset -extension GLX 4>"$0"' "$BATS_TEST_TMPDIR/ready"
	eventually test -s "$BATS_TEST_TMPDIR/ready"
	export DISPLAY=:1
}

offers() { "${HOST[@]}" "${@:2}" 2>/dev/null | grep -qx "$1"; }

# copy TYPE FILE
copy() {
	background "${HOST[@]}" xclip -quiet -selection clipboard -t "$1" "$2"
	eventually offers "$1" xclip -selection clipboard -t TARGETS -o
}

# As claude, gemini, opencode and pi call them.
pastes_the_image() {
	same "$(during 'xclip -selection clipboard -t TARGETS -o; wl-paste -l; wl-paste --list-types' | xargs)" 'image/png image/png image/png'
	for paste in 'xclip -selection clipboard -t image/png -o' 'wl-paste -t image/png' 'wl-paste --no-newline --type image/png'; do
		same "$(during "$paste | cksum")" "$(cksum <"$IMAGE")"
	done
}

pastes_nothing() {
	same "$(during 'for type in TARGETS UTF8_STRING text/plain image/svg+xml image/png image/bmp; do
		xclip -selection clipboard -t $type -o && echo worked; wl-paste -t $type && echo worked; done 2>/dev/null; true')" ''
}

@test "an image is pasted from X with the grant, without the display, and text never is" {
	serve_display
	copy image/png "$IMAGE"
	run ! quietly -- xclip -selection clipboard -t image/png -o
	contains "$(aw --dry-run --allow-clipboard)" 'pasting images by /'
	start_run --allow-clipboard
	pastes_the_image
	same "$(during 'echo "${DISPLAY-none}" /tmp/.X11-unix/*')" 'none /tmp/.X11-unix/*'
	contains "$(during 'xclip -selection clipboard -o 2>&1 || true')" 'only pastes images'

	copy UTF8_STRING "$TEXT"
	same "$(host xclip -selection clipboard -t image/bmp -o)" "$(<"$TEXT")"
	pastes_nothing
	copy image/bmp "$TEXT"
	run ! during 'wl-paste -t image/bmp'
	lacks "$output" password
}

@test "an image is pasted from Wayland, and text never is" {
	needs sway
	needs wl-paste
	[ "$(id -u)" != 0 ] || skip 'needs an ordinary user'
	export XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR/run
	mkdir -m 700 "$XDG_RUNTIME_DIR"
	put ~/sway 'xwayland disable'
	background "${HOST[@]}" env WLR_BACKENDS=headless WLR_RENDERER=pixman sway -c ~/sway
	export WAYLAND_DISPLAY=wayland-1
	eventually test -S "$XDG_RUNTIME_DIR/$WAYLAND_DISPLAY"
	background "${HOST[@]}" sh -c 'exec wl-copy --foreground -t image/png <"$0"' "$IMAGE"
	eventually offers image/png wl-paste -l
	start_run --allow-clipboard
	pastes_the_image
	background "${HOST[@]}" wl-copy --foreground -t text/plain password
	eventually offers text/plain wl-paste -l
	pastes_nothing
}

@test "an image is pasted on a root that has no libraries" {
	needs busybox
	serve_display
	copy image/png "$IMAGE"
	make_root ~/root
	on ~/root 'wl-paste -t image/png' --allow-clipboard | cmp - "$IMAGE"
}

@test "with the user's display, the real programs are not covered" {
	serve_display
	copy UTF8_STRING "$TEXT"
	same "$(quietly --allow-clipboard --allow-x11 -- xclip -selection clipboard -o)" "$(<"$TEXT")"
}

@test "without a desktop the grant only copies, and a missing program is named" {
	same "$(quietly --allow-clipboard -- echo ran 2>&1)" ran
	lacks "$(aw --dry-run --allow-clipboard)" pasting
	PATH=$(bare_path) DISPLAY=:1 run -0 "$AGENTWRAP" --backend="$ENGINE" --allow-clipboard -- /bin/true
	contains "$output" 'images cannot be pasted, since xclip is not installed'
}
