/* What the fuzz targets share. None of them can start a process, open a connection or look a name up. */
#pragma once

#include <assert.h>
#include <stdint.h>

#include "base/error.h"
#include "base/strv.h"
#include "base/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

/* Up to the first NUL. The caller frees it. */
char *input_text(const uint8_t *data, size_t len);

/* Appends the input with newlines and NULs exchanged, so that a seed for records that end in NUL can be text. */
void input_records(const uint8_t *data, size_t len, struct buf *out);

/* The line of that index, or NULL. */
const char *line_at(const struct strv *lines, size_t index);

/* Asserts that the error is set exactly if the result is a failure. */
bool succeeded(int result, const struct error *err);

bool same_bytes(const struct buf *buf, const void *data, size_t len);
bool same_lists(const struct strv *a, const struct strv *b);
bool consists_of(const char *text, const char *characters);

/* Absolute, and without ".", "..", doubled or trailing slashes. */
bool is_plain_path(const char *path);

/* Of the lowest few, where a leaked one would lie. */
int count_descriptors(void);

#define DIGITS "0123456789"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZ" LOWER_CASE DIGITS
