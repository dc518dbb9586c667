/* The grants of the user's desktop session. */
#pragma once

#include "grants/grant.h"

grant grant_x11;
grant grant_wayland;
grant grant_dbus;
grant grant_keyring;
grant grant_flatpak;
