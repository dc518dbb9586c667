#include "base/error.h"

#include <errno.h>
#include <string.h>

#define FORMAT_ARGUMENTS(format)                         \
	__extension__({                                  \
		va_list args_;                           \
		va_start(args_, format);                 \
		char *text_ = xvasprintf(format, args_); \
		va_end(args_);                           \
		text_;                                   \
	})

void error_set(struct error *err, const char *format, ...)
{
	char *text = FORMAT_ARGUMENTS(format);
	error_free(err);
	err->text = text;
}

void error_set_errno(struct error *err, const char *format, ...)
{
	int code = errno;
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	error_set(err, "%s: %s", text, strerror(code));
	err->code = code;
}

void error_prefix(struct error *err, const char *format, ...)
{
	AUTO_FREE char *context = FORMAT_ARGUMENTS(format);
	replace_text(&err->text, xasprintf("%s: %s", context, err->text));
}

void error_advise(struct error *err, const char *format, ...)
{
	AUTO_FREE char *advice = FORMAT_ARGUMENTS(format);
	replace_text(&err->text, xasprintf("%s; %s", err->text, advice));
	err->advised = true;
}

void error_advise_default(struct error *err)
{
	if (err->advised || !err->code)
		return;
	if (err->code == ENOSPC || err->code == EDQUOT)
		error_advise(err, "free some space there and try again");
	else if (err->code == EACCES || err->code == EROFS)
		error_advise(err, "check its owner, mode and mount");
	else if (err->code == EMFILE || err->code == EAGAIN || err->code == EFBIG)
		error_advise(err, "raise the limit with ulimit and try again");
	else
		error_advise(err, "agentwrap --doctor checks this machine");
}

void error_free(struct error *err)
{
	free(err->text);
	*err = (struct error){ 0 };
}
