#include "run/image/users.h"

#include "base/text.h"
#include "run/image/box.h"
#include "state/rootfs_record.h"
#include "state/sandbox_list.h"

static void add(struct image_users *tenants, const char *root, const char *label)
{
	if (*root)
		vec_push(&tenants->all, (struct image_user){ xstrdup(root), xstrdup(label) });
}

static void add_sandbox(struct image_users *tenants, const struct state *state,
			const struct sandbox_list_entry *entry)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	AUTO(strv) fields = { 0 };
	tenants->incomplete |= sandbox_find_named(&sandbox, state, entry->project, entry->name, &unreadable) < 0;
	tenants->incomplete |= rootfs_record_recall(&sandbox, &fields) < 0;
	add(tenants, fields.items[*fields.items[ROOTFS_RECORD_BOX] ? ROOTFS_RECORD_BOX : ROOTFS_RECORD_DIGEST],
	    sandbox.label);
	for (size_t i = ROOTFS_RECORD_SIDECARS; i < fields.len; i++)
		add(tenants, fields.items[i], sandbox.label);
}

void image_users_find(struct image_users *tenants, const struct state *state)
{
	AUTO(sandbox_list) inventory = { 0 };
	AUTO(strv) boxes = { 0 };
	sandbox_list_take(&inventory, state, NULL);
	vec_each(entry, &inventory)
		add_sandbox(tenants, state, entry);
	boxes_list(state, &boxes, NULL);
	vec_each(name, &boxes) {
		AUTO(box) box = BOX_INIT;
		AUTO(error) unreadable = { 0 };
		AUTO_FREE char *label = xasprintf("box %s", *name);
		if (box_open(&box, state, *name, 0, &unreadable) < 0)
			tenants->incomplete = true;
		else if (box.dir >= 0)
			add(tenants, box.record.items[IMAGE_DIGEST], label);
	}
}

void image_users_of(const struct image_users *tenants, const char *root, struct strv *labels)
{
	vec_each(tenant, &tenants->all)
		if (streq(tenant->root, root) && !(labels->len && streq(*vec_last(labels), tenant->label)))
			strv_add(labels, tenant->label);
}

void image_users_free(struct image_users *tenants)
{
	vec_each(tenant, &tenants->all) {
		free(tenant->root);
		free(tenant->label);
	}
	free(tenants->all.items);
}
