#!/usr/bin/env bats
# No work is lost, over seeded random edits on both sides. For many more sequences, see tests/tools/sequences.c.
load common
load sync

@test "syncs and their undoing lose nothing over random edits" {
	run -0 sequences edits 1 24
	same "$output" '24 sequences held'
}

@test "a host that acts during the run, and kills of the run's processes, lose nothing" {
	run -0 sequences races 1 60
	same "$output" '60 sequences held'
}

@test "syncs, discards, restores and undos during a run lose nothing" {
	run -0 sequences live 1 20
	same "$output" '20 sequences held'
}
