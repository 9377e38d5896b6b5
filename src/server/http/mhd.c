/* Loading libmicrohttpd. packaging/build-deb names it among the package's needs. */
#include "server/http/mhd.h"

#include <dlfcn.h>

#include "base/log.h"

MhdFunctions mhd;

bool mhd_load(void) {
    void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW | RTLD_LOCAL);
#define X(name) &&(mhd.name = dlsym(library, "MHD_" #name))
    if (library MHD_EACH_FUNCTION(X)) return true;
#undef X
    log_warning("http-port needs libmicrohttpd, which cannot be loaded: %s", dlerror());
    return false;
}
