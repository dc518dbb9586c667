#include "unit.h"

/* Filled before main() starts. */
static TCase *all;

void unit_add(const TTest *test, int rows)
{
	if (!all)
		all = tcase_create("unit");
	tcase_add_loop_test(all, test, 0, rows);
}

char *joined(const struct strv *list)
{
	struct buf out = { 0 };
	strv_pack(list, '|', &out);
	return buf_take(&out);
}

int main(void)
{
	enum { HUNG_SECONDS = 60 };
	Suite *suite = suite_create("agentwrap");
	tcase_set_timeout(all, HUNG_SECONDS);
	suite_add_tcase(suite, all);

	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	return failed != 0;
}
