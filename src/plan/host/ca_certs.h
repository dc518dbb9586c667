/* Finds the certificate authorities that the host's variables name, such as a company's. */
#pragma once

#include "plan/host/facts.h"

/* Adds read-only mounts, if the run can reach any server. */
void gather_ca_certs(struct facts *facts, struct report *report);

/* The same for one file or directory. */
void ca_certs_show(struct facts *facts, const char *path, struct report *report);
