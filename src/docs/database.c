#include "docs/database.h"

#include "base/buf.h"

int fail_database(sqlite3 *database, struct error *err)
{
	bool is_full = sqlite3_errcode(database) == SQLITE_FULL;
	return fail(err, "SQLite: %s; %s", sqlite3_errmsg(database),
		    is_full ? "free some space and try again" : "run agentwrap --update-docs on the host");
}

sqlite3 *database_open(const char *path, bool create, struct error *err)
{
	AUTO(buf) uri = { 0 };
	buf_puts(&uri, "file:");
	for (const char *at = path; *at; at++)
		buf_printf(&uri, *at == '/' ? "%c" : "%%%02X", (unsigned char)*at);
	buf_puts(&uri, create ? "?nolock=1" : "?immutable=1");

	int flags = SQLITE_OPEN_URI | (create ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
	AUTO_DATABASE database = NULL;
	if (sqlite3_open_v2(uri.data, &database, flags, NULL) != SQLITE_OK)
		fail_database(database, err);
	else if (database_run(database, "PRAGMA temp_store = MEMORY", err) == 0)
		return take_ptr(&database);
	error_prefix(err, "cannot open %s", path);
	return NULL;
}

void database_close(sqlite3 **database)
{
	sqlite3_close(take_ptr(database));
}

int database_run(sqlite3 *database, const char *sql, struct error *err)
{
	return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail_database(database, err);
}

sqlite3_stmt *statement_open(sqlite3 *database, const char *sql, struct error *err)
{
	sqlite3_stmt *statement = NULL;
	if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
		fail_database(database, err);
	return statement;
}

void statement_close(sqlite3_stmt **statement)
{
	sqlite3_finalize(take_ptr(statement));
}

const char *column_text(sqlite3_stmt *statement, int column)
{
	const char *text = (const char *)sqlite3_column_text(statement, column);
	return text ? text : "";
}
