/*
 * The root that a sandbox's latest run was on, kept in "root" as fields that end in NUL:
 *
 *     BOX  DIGEST  SOURCE  and the digest of each sidecar's image
 */
#pragma once

#include "state/sandbox.h"

/* The first three may be empty. A directory has no digest, and a Containerfile is its own source. */
enum { ROOTFS_RECORD_BOX, ROOTFS_RECORD_DIGEST, ROOTFS_RECORD_SOURCE, ROOTFS_RECORD_SIDECARS };

/* Leaves at least those three. Returns -1 if the record is damaged, and the next run then replaces it. */
int rootfs_record_read(const struct sandbox *sandbox, struct strv *fields);
int rootfs_record_write(const struct sandbox *sandbox, const struct strv *fields, struct error *err);
