/* The same text as a tool's settings in each format. */
#include "config/tools/settings.h"

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(buf) text = { 0 };
	buf_add(&text, data, len);
	for (enum settings_format format = FORMAT_JSON; format <= FORMAT_LINES; format++) {
		AUTO(settings) settings = { 0 };
		bool certain = settings_parse(&settings, format, &text);
		assert(!certain || !memchr(data, '\0', len));
		assert(settings.len <= len);
		vec_each(setting, &settings)
			assert(strlen(setting->key) <= strlen(setting->place));
	}
	return 0;
}
