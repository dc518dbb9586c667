#!/usr/bin/env bats
# --allow-device and --allow-gpu. The GPUs are made up: each node is /dev/zero under another name.
load ../cli/common
load ../cli/running
load ../cli/image

# with_nodes 'NAME...' SCRIPT: on a host whose /dev holds the harmless devices and these.
with_nodes() {
	mkdir -p "$BATS_TEST_TMPDIR/dev"
	odd_host "
		cd '$BATS_TEST_TMPDIR/dev' && mount -t tmpfs -o mode=755 dev . && cd \"\$PWD\"
		for name in null zero full random urandom tty fuse; do
			[ ! -e /dev/\$name ] || { touch \$name && mount --bind /dev/\$name \$name; }
		done
		for name in $1; do mkdir -p \$(dirname \$name) && touch \$name && mount --bind /dev/zero \$name; done
		ln -s /proc/self/fd fd
		mount --rbind . /dev && cd '$PROJECT'" "$2"
}

@test "--allow-device shows that device and not its neighbour" {
	with_nodes 'ttyUSB0 ttyUSB1' '
		! quietly -- test -e /dev/ttyUSB0 || false
		same "$(quietly --allow-device /dev/ttyUSB0 -- sh -c "head -c 3 /dev/ttyUSB0 | wc -c; ls /dev | grep USB" | xargs)" \
			"3 ttyUSB0"
		quietly --allow-device /dev/ttyUSB1:/dev/board -- sh -ec "echo >/dev/board; test ! -e /dev/ttyUSB1"
		contains "$(quietly --allow-device /dev/ttyUSB0 -- chmod 600 /dev/ttyUSB0 2>&1)" Read-only'
}

@test "a directory of devices works, and so does a name with colons" {
	with_nodes 'snd/pcm0 snd/pcm1 by-path/pci-0000:00:14.0' '
		same "$(quietly --allow-device /dev/snd -- head -qc 1 /dev/snd/pcm0 /dev/snd/pcm1 | wc -c)" 2
		quietly --allow-device /dev/by-path/pci-0000:00:14.0 -- test -c /dev/by-path/pci-0000:00:14.0'
}

@test "a device that a second group owns opens inside, and is refused to one who is not in it" {
	needs_root
	odd_host 'mount -t tmpfs tmp /mnt && cp "$AGENTWRAP"* /mnt && mkdir -m 777 /mnt/home /mnt/home/app &&
		mknod -m 660 /mnt/node c 1 5 && chgrp 61001 /mnt/node' '
		as() { HOME=/mnt/home setpriv --reuid 61000 --regid 61000 "$1" /mnt/agentwrap --quiet /mnt/home/app "${@:2}"; }
		same "$(as --groups=61001 --allow-device /mnt/node:/dev/node -- head -c 3 /dev/node | wc -c)" 3
		contains "$(as --clear-groups --allow-device /mnt/node -- true 2>&1)" "join the group"'
}

@test "what is no device is refused, and a missing one is skipped only in the config" {
	refused 125 'there is no /dev/absent' aw --allow-device /dev/absent -- true
	refused 125 '/dev/null belongs to the sandbox' aw --allow-device /dev/zero:/dev/null -- true
	quietly --allow-device /dev/null -- true
	refused 125 'is no device' aw --allow-device /etc/passwd -- true
	refused 125 'is no device' aw --allow-device /dev -- true
	refused 125 'belongs to the sandbox' aw --allow-device /dev/zero:/proc/x -- true
	refused 2 'not a full path' aw --allow-device kvm -- true
	config '[grants]' 'device = /dev/absent'
	contains "$(aw --verbose -- true 2>&1)" 'skipping /dev/absent'
}

@test "--allow-gpu passes NVIDIA, AMD, DRI and WSL devices, and no others" {
	with_nodes 'nvidia0 nvidiactl nvidia-uvm nvidia-caps/nvidia-cap1 kfd dxg dri/renderD128 kvm' '
		devices="/dev/nvidia0 /dev/nvidiactl /dev/nvidia-uvm /dev/nvidia-caps/nvidia-cap1 /dev/kfd /dev/dxg /dev/dri/renderD128"
		same "$(quietly --allow-gpu -- head -qc 1 $devices 2>&1 | wc -c)" 7
		quietly --allow-gpu -- test ! -e /dev/kvm
		same "$(quietly -- ls $devices 2>/dev/null)" ""
		contains "$(aw --allow-gpu --dry-run)" "gpu        /dev/nvidia-caps /dev/nvidia-uvm /dev/nvidia0"'
}

@test "--allow-gpu shows /sys read-only, without its private parts" {
	quietly -- test ! -e /sys/class
	same "$(quietly --allow-gpu -- cat /sys/devices/system/cpu/online 2>/dev/null)" "$(</sys/devices/system/cpu/online)"
	same "$(quietly --allow-gpu -- find /sys/firmware -mindepth 1 2>/dev/null)" ''
	same "$(quietly --allow-gpu -- awk '$5 ~ "^/sys" && $6 !~ /^ro/' /proc/self/mountinfo 2>/dev/null)" ''
}

@test "--allow-gpu gives an image the driver of a cloud host" {
	needs busybox
	make_root ~/root
	put ~/local/nvidia/lib64/libcuda.so.1 driver
	script ~/local/nvidia/bin/nvidia-smi '#!/bin/sh' 'cat "$LD_LIBRARY_PATH/libcuda.so.1"'
	odd_host 'mount --bind ~/local /usr/local' \
		'same "$(quietly --image ~/root --allow-gpu -- sh -c nvidia-smi 2>/dev/null)" driver'
}

@test "--allow-gpu says when there is no GPU, or CUDA lacks its device" {
	with_nodes '' 'contains "$(quietly --allow-gpu -- echo ran 2>&1)" "no GPU device; load the GPU'\''s driver
ran"'
	with_nodes 'nvidia0 nvidiactl' 'contains "$(quietly --allow-gpu -- true 2>&1)" nvidia-modprobe'
}
