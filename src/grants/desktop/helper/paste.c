/*
 * agentwrap-paste runs inside a sandbox in place of xclip and wl-paste, whose path is its first argument. It knows
 * the options with which they print an image or the clipboard's types, and asks agentwrap-clipboard for those.
 */
#include <getopt.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/sys/fd.h"
#include "base/text.h"
#include "grants/desktop/image_types.h"

#define LIST "TARGETS"

/* These two return the type that is asked for, or NULL for anything but a paste from the clipboard. */
static const char *parse_xclip(int argc, char **argv)
{
	static const struct option options[] = {
		{ "out", no_argument, NULL, 'o' },
		{ "selection", required_argument, NULL, 's' },
		{ "target", required_argument, NULL, 't' },
		{ 0 },
	};
	const char *type = NULL;
	bool pastes = false;
	bool from_clipboard = false;
	for (int option; (option = getopt_long_only(argc, argv, "", options, NULL)) != -1;) {
		if (option == 'o')
			pastes = true;
		else if (option == 's')
			from_clipboard = *optarg == 'c';
		else if (option == 't')
			type = optarg;
		else
			return NULL;
	}
	return pastes && from_clipboard ? type : NULL;
}

static const char *parse_wl_paste(int argc, char **argv)
{
	static const struct option options[] = {
		{ "list-types", no_argument, NULL, 'l' },
		{ "no-newline", no_argument, NULL, 'n' },
		{ "type", required_argument, NULL, 't' },
		{ 0 },
	};
	const char *type = "image";
	bool lists = false;
	for (int option; (option = getopt_long(argc, argv, "lnt:", options, NULL)) != -1;) {
		if (option == 'l')
			lists = true;
		else if (option == 't')
			type = optarg;
		else if (option != 'n')
			return NULL;
	}
	return lists ? LIST : type;
}

/* Returns whether there was anything to print. */
static bool paste(size_t request)
{
	AUTO_FREE char *path = image_socket_path(request);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	AUTO_FD int helper = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return helper >= 0 && connect(helper, (struct sockaddr *)&address, sizeof(address)) == 0 &&
	       recv(helper, &(char){ 0 }, 1, MSG_PEEK) == 1 && copy_all(helper, STDOUT_FILENO) == 0;
}

static bool paste_type(const char *type)
{
	for (size_t i = 0; i < IMAGE_TYPES; i++)
		if ((streq(type, image_types[i].name) || streq(type, "image")) && paste(i))
			return true;
	return streq(type, LIST) && paste(TYPE_LIST);
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("This program is a part of agentwrap, which alone starts it.\n", stderr);
		return 2;
	}
	opterr = 0;
	const char *type = (text_ends_with(argv[1], "xclip") ? parse_xclip : parse_wl_paste)(argc - 1, argv + 1);
	if (type && paste_type(type))
		return 0;
	fputs(type && (text_after(type, "image") || streq(type, LIST))
		      ? "agentwrap: the clipboard holds no such image\n"
		      : "agentwrap: in a sandbox this program only pastes images; try wl-paste --type image/png\n",
	      stderr);
	return 1;
}
