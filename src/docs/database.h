/*
 * The index of one set of docs, an SQLite file.
 *
 *	pages	a path, and the rows of parts that it has
 *	parts	FTS5: each struct part, with its path and its number in the page
 */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"

#define AUTO_DATABASE __attribute__((cleanup(database_close))) sqlite3 *
#define AUTO_STATEMENT __attribute__((cleanup(statement_close))) sqlite3_stmt *

/* With create it must not exist. Without, it is taken never to change. */
sqlite3 *database_open(const char *path, bool create, struct error *err);
void database_close(sqlite3 **database);
int database_run(sqlite3 *database, const char *sql, struct error *err);
int fail_database(sqlite3 *database, struct error *err);

sqlite3_stmt *statement_open(sqlite3 *database, const char *sql, struct error *err);
void statement_close(sqlite3_stmt **statement);

/* Never NULL. */
const char *column_text(sqlite3_stmt *statement, int column);
