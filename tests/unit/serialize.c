#include "base/serialize.h"
#include "base/sys/fd.h"
#include "base/vec.h"
#include "unit.h"

struct sample {
	int number;
	char *absent;
	char *binary;
	struct strv words;
	VEC(long) numbers;
};

static void serialize_sample(struct serializer *serializer, struct sample *sample)
{
	serialize_value(serializer, &sample->number);
	serialize_string(serializer, &sample->absent, 0);
	serialize_string(serializer, &sample->binary, 3);
	serialize_strv(serializer, &sample->words);
	serialize_length(serializer, &sample->numbers);
	vec_each(number, &sample->numbers)
		serialize_value(serializer, number);
}

static void sample_free(struct sample *sample)
{
	free(sample->binary);
	strv_free(&sample->words);
	free(sample->numbers.items);
}

static struct serializer packed_sample(void)
{
	struct serializer serializer = { 0 };
	AUTO(sample) sample = { .number = -7, .binary = xasprintf("a%cb", '\0') };
	strv_add_all(&sample.words, ARGV("one", "", "three"));
	vec_push(&sample.numbers, 5);
	serialize_sample(&serializer, &sample);
	serializer.unpacking = true;
	return serializer;
}

TEST(what_was_packed_is_unpacked)
{
	AUTO(serializer) serializer = packed_sample();
	AUTO(sample) sample = { 0 };
	serialize_sample(&serializer, &sample);
	ck_assert(!serializer.failed && serializer.offset == serializer.bytes.len);
	ck_assert(sample.number == -7 && !sample.absent && sample.numbers.len == 1 && sample.numbers.items[0] == 5);
	ck_assert_mem_eq(sample.binary, "a\0b", 4);
	assert_made(joined(&sample.words), "one||three|");
}

TEST(bytes_that_end_early_at_any_point_fail)
{
	AUTO(serializer) whole = packed_sample();
	for (size_t len = 0; len < whole.bytes.len; len++) {
		AUTO(serializer) serializer = { .unpacking = true };
		AUTO(sample) sample = { 0 };
		buf_add(&serializer.bytes, whole.bytes.data, len);
		serialize_sample(&serializer, &sample);
		ck_assert(serializer.failed);
	}
}

static int load_text(const struct serializer *packed, bool from_another_version, struct error *err)
{
	AUTO_FD int file = serializer_save(packed);
	AUTO_FREE char *text = NULL;
	ck_assert(!from_another_version || pwrite(file, "x", 1, 0) == 1);
	return serializer_load(file, serialize_text, &text, err);
}

TEST(a_file_of_another_version_or_with_other_fields_is_refused)
{
	AUTO(serializer) packed = { 0 };
	AUTO(error) err = { 0 };
	ck_assert_int_eq(load_text(&packed, false, &err), -1);
	serialize_text(&packed, &(const char *){ "one" });
	ck_assert_int_eq(load_text(&packed, false, &err), 0);
	ck_assert_int_eq(load_text(&packed, true, &err), -1);
	serialize_text(&packed, &(const char *){ "two" });
	ck_assert_int_eq(load_text(&packed, false, &err), -1);
	ck_assert_ptr_nonnull(strstr(err.text, "is of another build"));
}
