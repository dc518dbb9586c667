#include "base/serialize.h"
#include "base/vec.h"
#include "unit.h"

struct sample {
	int number;
	char *absent;
	char *binary;
	struct strv words;
	VEC(long) numbers;
};

static void carry(struct serializer *serializer, struct sample *sample)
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
	carry(&serializer, &sample);
	serializer.unpacking = true;
	return serializer;
}

TEST(what_was_packed_is_unpacked)
{
	AUTO(serializer) serializer = packed_sample();
	AUTO(sample) sample = { 0 };
	carry(&serializer, &sample);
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
		carry(&serializer, &sample);
		ck_assert(serializer.failed);
	}
}
