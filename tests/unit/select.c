#include "sync/files/select.h"
#include "sample.h"
#include "unit.h"

static char *chosen_paths(const struct changes *changes)
{
	AUTO(strv) paths = { 0 };
	vec_each(change, changes)
		if (change->chosen)
			strv_add(&paths, change->path);
	return joined(&paths);
}

static void choose(struct changes *changes, const char *exclude, const char *only)
{
	AUTO(strv) excluded = { 0 };
	AUTO(strv) wanted = { 0 };
	strv_add_all(&excluded, ARGV(exclude));
	strv_add_all(&wanted, ARGV(only));
	select_by_patterns(changes, &excluded, &wanted);
	select_permitted(changes, (struct permissions){ 0 });
}

static char *applied(struct changes *changes, const char *exclude, const char *only)
{
	choose(changes, exclude, only);
	select_consistent(changes);
	return chosen_paths(changes);
}

static char *discarded(struct changes *changes, const char *exclude)
{
	choose(changes, exclude, NULL);
	select_discardable(changes);
	return chosen_paths(changes);
}

TEST(an_excluded_directory_takes_its_contents_with_it)
{
	AUTO(changes) changes = SAMPLE("-d build", "-f build/a.o", "ff build.c");
	assert_made(applied(&changes, "build/", NULL), "build.c|");
}

TEST(a_selected_file_selects_the_new_directories_above_it)
{
	AUTO(changes) changes = SAMPLE("-d a", "-d a/b", "-f a/b/x.c", "-f a/b/x.o", "-d a/empty", "ff y.h");
	assert_made(applied(&changes, NULL, "*.c"), "a|a/b|a/b/x.c|");
}

TEST(exclusion_beats_selection)
{
	AUTO(changes) changes = SAMPLE("ff a.c", "ff b.c");
	assert_made(applied(&changes, "b*", "*.c"), "a.c|");
}

TEST(each_refusal_needs_its_own_permission)
{
	AUTO(changes) changes = SAMPLE("ff both", "ff conflict", "ff held", "ff plain");
	changes.items[0].conflict = changes.items[1].conflict = true;
	changes.items[0].held = changes.items[2].held = "runs";
	select_permitted(&changes, (struct permissions){ 0 });
	assert_made(chosen_paths(&changes), "plain|");
	select_permitted(&changes, (struct permissions){ .conflicts = true });
	assert_made(chosen_paths(&changes), "conflict|plain|");
	select_permitted(&changes, (struct permissions){ .held = true });
	assert_made(chosen_paths(&changes), "held|plain|");
}

TEST(no_directory_is_removed_while_something_in_it_stays)
{
	AUTO(changes) changes = SAMPLE("df a", "d- a/b", "f- a/b/kept", "f- a/gone");
	assert_made(applied(&changes, "kept", NULL), "a/gone|");
}

TEST(nothing_goes_into_a_directory_that_cannot_be_made)
{
	AUTO(changes) changes = SAMPLE("fd a", "-f a/x", "-f b");
	changes.items[0].conflict = true;
	assert_made(applied(&changes, NULL, NULL), "b|");
}

TEST(a_directory_is_not_made_for_held_files_alone)
{
	AUTO(changes) changes = SAMPLE("-d empty", "-d hooks", "-f hooks/pre-commit");
	changes.items[2].held = "runs";
	assert_made(applied(&changes, NULL, NULL), "empty|");
}

TEST(a_new_directory_is_not_discarded_while_something_in_it_stays)
{
	AUTO(changes) changes = SAMPLE("-d a", "-f a/gone", "-f a/kept");
	assert_made(discarded(&changes, "kept"), "a/gone|");
}

TEST(no_deletion_is_discarded_below_a_file_that_stays)
{
	AUTO(changes) changes = SAMPLE("df a", "f- a/x", "ff b");
	changes.items[0].excluded = true;
	assert_made(discarded(&changes, NULL), "b|");
}
