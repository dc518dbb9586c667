/* Starts a plan's services in the sandbox. They are jobs 1 and up, in the plan's order. */
#pragma once

#include "run/helpers.h"
#include "sandbox/instance.h"

/* Returns once each is ready. One that ends first, or takes too long, fails with its standard error. */
int services_start(struct instance *instance, const struct plan *plan, struct error *err);

/* Takes init's message about one of them, and warns if it has ended. */
void services_on_message(const struct plan *plan, struct message message, struct helpers *helpers);
