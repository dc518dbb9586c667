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

static void carry(struct codec *codec, struct sample *sample)
{
	codec_value(codec, &sample->number);
	codec_string(codec, &sample->absent, 0);
	codec_string(codec, &sample->binary, 3);
	codec_strv(codec, &sample->words);
	codec_length(codec, &sample->numbers);
	vec_each(number, &sample->numbers)
		codec_value(codec, number);
}

static void sample_free(struct sample *sample)
{
	free(sample->binary);
	strv_free(&sample->words);
	free(sample->numbers.items);
}

static struct codec packed_sample(void)
{
	struct codec codec = { 0 };
	AUTO(sample) sample = { .number = -7, .binary = xasprintf("a%cb", '\0') };
	strv_add_all(&sample.words, ARGV("one", "", "three"));
	vec_push(&sample.numbers, 5);
	carry(&codec, &sample);
	codec.unpacking = true;
	return codec;
}

TEST(what_was_packed_is_unpacked)
{
	AUTO(codec) codec = packed_sample();
	AUTO(sample) sample = { 0 };
	carry(&codec, &sample);
	ck_assert(!codec.failed && codec.offset == codec.bytes.len);
	ck_assert(sample.number == -7 && !sample.absent && sample.numbers.len == 1 && sample.numbers.items[0] == 5);
	ck_assert_mem_eq(sample.binary, "a\0b", 4);
	assert_made(joined(&sample.words), "one||three|");
}

TEST(bytes_that_end_early_at_any_point_fail)
{
	AUTO(codec) whole = packed_sample();
	for (size_t len = 0; len < whole.bytes.len; len++) {
		AUTO(codec) codec = { .unpacking = true };
		AUTO(sample) sample = { 0 };
		buf_add(&codec.bytes, whole.bytes.data, len);
		carry(&codec, &sample);
		ck_assert(codec.failed);
	}
}
