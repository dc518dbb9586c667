#include "sync/ignored/host_path.h"

void host_rules_open(struct host_rules *self, const struct workspace *workspace, const struct ignoring *ignoring)
{
	self->ignoring = (struct ignoring){ ignoring->home, ignoring->location };
	self->workspace = *workspace;
	self->workspace.upper = -1;
	self->workspace.ignoring = &self->ignoring;
	self->rules = (struct walk_rules){ &self->workspace, .are_the_hosts = true };
}

/* Visits each component of path from the one that starts at offset, as a walk would. */
static struct ignore_match visit(struct walk_rules *rules, struct node *parent, const char *path, size_t offset)
{
	const char *end = strchrnul(path + offset, '/');
	AUTO_FREE char *own = xstrndup(path, (size_t)(end - path));
	AUTO_FD int dir = *end ? dir_open(parent->host.dir, own + offset) : -1;
	struct node node = { .parent = parent,
			     .path = own,
			     .name = own + offset,
			     .depth = parent->depth + 1,
			     .ours = { .parent = -1, .dir = -1 },
			     .host = { .parent = parent->host.dir, .dir = dir } };
	struct ignore_match match = walk_rules_visit(rules, &node);
	return dir < 0 || !end[1] ? match : visit(rules, &node, path, (size_t)(end + 1 - path));
}

struct ignore_match host_rules_find(struct host_rules *self, const char *path)
{
	struct node root = { .path = "", .ours = { .dir = -1 }, .host = { .dir = self->workspace.project } };
	return visit(&self->rules, &root, path, 0);
}

bool host_rules_match(struct host_rules *self, const char *path)
{
	return host_rules_find(self, path).pattern;
}

bool host_rules_track(struct host_rules *self, const char *path)
{
	host_rules_match(self, path);
	struct work_tree_rules *tree = vec_last(&self->rules.levels)->tree;
	AUTO_FREE char *absolute = path_join(self->workspace.sandbox->project, path);
	return tree && work_tree_rules_track(tree, absolute);
}

/* Visits the directories above first, as far as no earlier deletion has led through them. */
static struct ignore_match visit_deleted(struct walk_rules *rules, struct node *node, const char *path)
{
	if (node->depth > 1 && !node->parent->has_host_rules) {
		AUTO_FREE char *above = path_parent(path);
		visit_deleted(rules, node->parent, above);
	}
	node->has_host_rules = true;
	struct node hosts = *node;
	hosts.path = path;
	hosts.ours = (struct side){ .parent = -1, .dir = -1 };
	return walk_rules_visit(rules, &hosts);
}

struct ignore_match host_rules_match_deleted(struct host_rules *self, struct node *node)
{
	struct ignore_match match = visit_deleted(&self->rules, node, node->path);
	return match.pattern && !walk_rules_has_exception(&self->rules, node, match) ? match
										     : (struct ignore_match){ 0 };
}

void host_rules_free(struct host_rules *self)
{
	walk_rules_free(&self->rules);
}
