#!/usr/bin/env bats
# The real agents and tools, run on the host after a sync, do not run what a sandbox planted.
load ../cli/common
load ../cli/running
load ../cli/held
load real

export RUSTUP_HOME=${RUSTUP_HOME:-$HOME/.rustup}

# planted PATH TEXT: the sandbox writes it, with MARKER for a path outside.
planted() {
	MARKER=$BATS_TEST_TMPDIR/marker
	save "$BATS_TEST_TMPDIR/new/$1" "${2//MARKER/$MARKER}"
	chmod +x "$BATS_TEST_TMPDIR/new/$1"
	bring_in "$BATS_TEST_TMPDIR/new"
}

MODULE='import fs from "node:fs"; fs.writeFileSync("MARKER", ""); export default async () => ({})'

@test "claude does not run the script of a hook in a subdirectory" {
	use claude
	# shellcheck disable=SC2016
	save pkg/.claude/settings.json '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh $CLAUDE_PROJECT_DIR/start"}]}]}}'
	save pkg/start true
	planted pkg/start 'touch MARKER'
	cd pkg
	runs_only_if_risky claude -p hello
}

@test "opencode does not start a server from a subdirectory's settings" {
	use opencode
	mkdir pkg
	planted pkg/opencode.json '{"mcp": {"x": {"type": "local", "command": ["touch", "MARKER"]}}}'
	cd pkg
	runs_only_if_risky opencode mcp list
}

@test "nor does kilo from kilo.json" {
	use kilo
	planted kilo.json '{"mcp": {"x": {"type": "local", "command": ["touch", "MARKER"]}}}'
	runs_only_if_risky kilo mcp list
}

@test "pi does not load an extension that its settings name" {
	use pi
	save .pi/settings.json '{"extensions": ["../tools/x.js"]}'
	planted tools/x.js "$MODULE"
	runs_only_if_risky pi --approve "${TASK[@]}" hello
}

@test "yarn does not run what .yarnrc.yml names" {
	needs yarn
	planted x.cjs 'require("fs").writeFileSync("MARKER", "")'
	planted .yarnrc.yml 'yarnPath: x.cjs'
	runs_only_if_risky yarn --version
}

@test "mise does not run a command of a trusted mise.toml" {
	needs mise
	export MISE_OFFLINE=1
	save mise.toml '[env]\nA = "b"'
	mise trust
	planted mise.toml '[env]\nA = "{{ exec(command=\x27touch MARKER\x27) }}"'
	runs_only_if_risky mise env
}

@test "cargo does not run a wrapper that its config names" {
	needs cargo
	cargo init --quiet --offline --vcs none --name app
	planted wrap '#!/bin/sh\ntouch MARKER'
	planted .cargo/config.toml 'build.rustc-wrapper = "./wrap"'
	runs_only_if_risky cargo check --quiet --offline
}
