#include "run/image/users.h"

#include "base/text.h"
#include "run/image/box.h"
#include "state/rootfs_record.h"
#include "state/sandbox_list.h"

static void add(struct image_users *users, const char *root, const char *label)
{
	if (*root)
		vec_push(&users->all, (struct image_user){ xstrdup(root), xstrdup(label) });
}

static void add_sandbox(struct image_users *users, const struct state *state,
			const struct sandbox_list_entry *entry)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	AUTO(strv) fields = { 0 };
	users->incomplete |= sandbox_find_named(&sandbox, state, entry->project, entry->name, &unreadable) < 0;
	users->incomplete |= rootfs_record_read(&sandbox, &fields) < 0;
	add(users, fields.items[*fields.items[ROOTFS_RECORD_BOX] ? ROOTFS_RECORD_BOX : ROOTFS_RECORD_DIGEST],
	    sandbox.label);
	for (size_t i = ROOTFS_RECORD_SIDECARS; i < fields.len; i++)
		add(users, fields.items[i], sandbox.label);
}

void image_users_find(struct image_users *users, const struct state *state)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	AUTO(strv) boxes = { 0 };
	sandbox_list_load(&sandboxes, state, NULL);
	vec_each(entry, &sandboxes)
		add_sandbox(users, state, entry);
	boxes_list(state, &boxes, NULL);
	vec_each(name, &boxes) {
		AUTO(box) box = BOX_INIT;
		AUTO(error) unreadable = { 0 };
		AUTO_FREE char *label = xasprintf("box %s", *name);
		if (box_open(&box, state, *name, 0, &unreadable) < 0)
			users->incomplete = true;
		else if (box.dir >= 0)
			add(users, box.record.items[IMAGE_DIGEST], label);
	}
}

void image_users_of(const struct image_users *users, const char *root, struct strv *labels)
{
	vec_each(user, &users->all)
		if (streq(user->root, root) && !(labels->len && streq(*vec_last(labels), user->label)))
			strv_add(labels, user->label);
}

void image_users_free(struct image_users *users)
{
	vec_each(user, &users->all) {
		free(user->root);
		free(user->label);
	}
	free(users->all.items);
}
