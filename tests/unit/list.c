#include "cmd/ui/change_list.h"
#include "sample.h"
#include "unit.h"

static char *render(const struct changes *changes, const char *prefix, enum listing listing, bool color)
{
	char *text = NULL;
	size_t len;
	struct view view = { .out = open_memstream(&text, &len), .color = color };
	list_changes(&view, changes, prefix, listing);
	ck_assert_int_eq(fclose(view.out), 0);
	return text;
}

static char *listed(const struct changes *changes)
{
	return render(changes, "", LIST_ALL, false);
}

TEST(each_change_is_a_letter_and_a_path)
{
	AUTO(changes) changes = SAMPLE("-f a", "ff b", "f- c", "df d");
	assert_made(listed(&changes), "A a\nM b\nD c\nT d\n");
	assert_made(render(&changes, "app", LIST_ALL, false), "A app/a\nM app/b\nD app/c\nT app/d\n");
}

TEST(a_new_directory_is_one_line_with_a_count_of_files)
{
	AUTO(changes) changes = SAMPLE("-d a", "-d a/b", "-f a/b/c", "-f a/d", "-f a.c", "-d e", "-f e/f");
	assert_made(listed(&changes), "A a/ (2 files)\nA a.c\nA e/ (1 file)\n");
}

TEST(a_held_file_cannot_hide_in_a_new_directory)
{
	AUTO(changes) changes = SAMPLE("-d a", "-f a/.envrc", "-f a/b");
	changes.items[1].held = "direnv runs it";
	assert_made(listed(&changes), "A a/ (2 files)\nA a/.envrc (held: direnv runs it)\n");
}

TEST(a_deleted_directory_is_spelled_out_while_it_is_small)
{
	AUTO(changes) changes = SAMPLE("d- a", "f- a/0");
	assert_made(listed(&changes), "D a/\nD a/0\n");
	for (int i = 100; i < 199; i++)
		vec_push(&changes, (struct change){ .path = xasprintf("a/%d", i), .host.mode = S_IFREG });
	assert_made(listed(&changes), "D a/ (100 files)\n");
}

TEST(a_changed_mode_is_remarked)
{
	AUTO(changes) changes = SAMPLE("ff a");
	changes.items[0].ours.mode = S_IFREG | 0755;
	assert_made(listed(&changes), "M a (mode 644 -> 755)\n");
}

TEST(a_name_cannot_forge_a_line_or_a_colour)
{
	AUTO(changes) changes = SAMPLE("-f a\nM b\033[m");
	assert_made(listed(&changes), "A \"a\\nM b\\033[m\"\n");
	assert_made(render(&changes, "", LIST_ALL, true), "\033[32mA \"a\\nM b\\033[m\"\033[m\n");
}

TEST(what_the_user_left_out_is_neither_listed_nor_a_refusal)
{
	AUTO(changes) changes = SAMPLE("ff chosen", "ff excluded", "ff held", "ff internal");
	changes.items[0].chosen = true;
	changes.items[1].excluded = true;
	changes.items[1].held = changes.items[2].held = "runs";
	changes.items[3].internal = true;
	assert_made(listed(&changes), "M chosen\nM held (held: runs)\n");
	assert_made(render(&changes, "", LIST_CHOSEN, false), "M chosen\n");
	assert_made(render(&changes, "", LIST_REFUSED, false), "M held (held: runs)\n");
}
