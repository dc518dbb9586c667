/* Lists a directory as the layers have it together. */
#pragma once

#include "run/fuse_adapter/nodes.h"

struct listed {
	char *name;
	ino_t number;
	uint32_t position; /* from a hash of the name, so that it holds from one listing to the next */
	unsigned char type;
	unsigned char rank; /* of the entries for one name, the lowest counts */
	bool covered;       /* by a whiteout, so it does not show */
	bool in_lower;      /* a lower layer has the name, whether or not that is what shows */
};

struct listing {
	VEC(struct listed) entries; /* by position, without "." and ".." */
	int64_t lower_ctime;
};

int listing_read(struct listing *listing, const struct node *dir);
void listing_free(struct listing *listing);

/* Fails with ENOTEMPTY if anything shows in the directory. */
int listing_check_empty(const struct node *dir);

void serve_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file);
void serve_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset, struct fuse_file_info *file);
void serve_releasedir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file);
