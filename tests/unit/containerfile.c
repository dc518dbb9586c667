#include "run/image/containerfile.h"
#include "run/image/source.h"
#include "unit.h"

static bool reads(const char *text, const char *path, bool is_dir)
{
	AUTO(containerfile) file = { 0 };
	containerfile_read(&file, text);
	return containerfile_reads(&file, path, is_dir);
}

TEST(a_build_reads_what_it_copies_and_the_way_there)
{
	const char *text =
		"\xef\xbb\xbf"
		"FROM a\r\n  copy --chown=1 ./etc/app/*.conf \\\r\n# note\r\n lib/ /dest/\r\nCOPY --from=a src /";
	ck_assert(reads(text, "etc", true));
	ck_assert(reads(text, "etc/app", true));
	ck_assert(reads(text, "etc/app/a.conf", false));
	ck_assert(reads(text, "lib/deep/file", false));
	ck_assert(!reads(text, "etc/other", true));
	ck_assert(!reads(text, "etc/app/a.txt", true));
	ck_assert(!reads(text, "dest", true));
	ck_assert(!reads(text, "src", true));
}

TEST(where_it_cannot_be_told_a_build_reads_everything)
{
	for (const char *const *text = ARGV("COPY . /app", "ADD $FILE /", "COPY [\"a b\", \"/\"]",
					    "RUN --mount=type=bind make", "FROM oci:base", "COPY a `\n b /");
	     *text; text++)
		ck_assert_msg(reads(*text, "any/file", false), "%s", *text);
	ck_assert(!reads("FROM a\nRUN cp . /app\n\\", "any", true));
}

TEST(earlier_stages_are_no_bases)
{
	AUTO(containerfile) file = { 0 };
	containerfile_read(
		&file,
		"FROM --platform=x one AS first\nFROM first\nFROM scratch\nfrom two\nCOPY --from=first a b\nCOPY --from=0 a b\nCOPY --from=three a b\nFROM");
	assert_made(joined(&file.bases), "one|two|three|");
}

TEST(an_ignore_file_with_exceptions_ignores_nothing)
{
	AUTO(strv) patterns = { 0 };
	containerfile_read_ignored("*\n!src\n", &patterns);
	containerfile_read_ignored("# note\r\nnode_modules/\r\n./.git\r\n", &patterns);
	assert_made(joined(&patterns), "/node_modules|/.git|");
}

TEST(only_a_registry_on_the_loopback_goes_without_tls)
{
	for (const char *const *name = ARGV("localhost/a", "127.0.0.1:5000/a/b:c", "[::1]:5000/a"); *name; name++)
		ck_assert_msg(source_is_on_loopback(*name), "%s", *name);
	for (const char *const *name =
		     ARGV("localhost", "localhost.example.org/a", "127.example.org/a", "169.254.0.1/a");
	     *name; name++)
		ck_assert_msg(!source_is_on_loopback(*name), "%s", *name);
}
