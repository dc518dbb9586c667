/*
 * On the kernel engine: sees each rename first, and readies a directory that needs it. The call itself always goes
 * on as the job made it, so nothing here is a security decision and a job gains nothing by racing it.
 */
#pragma once

/* Serves one waiting call, which on either engine may be one for sandbox/overlay/fallocate_hook.h. */
void rename_hook_serve(int listener, int moves);
