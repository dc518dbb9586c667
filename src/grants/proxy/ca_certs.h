/* The certificate authorities that the host's variables name, such as a company's. */
#pragma once

#include "grants/grant.h"

/* Shows those of their files that the sandbox would lack, read-only and under the same names. */
int grant_ca_certs(struct grant_context *context, struct origin origin, struct error *err);
