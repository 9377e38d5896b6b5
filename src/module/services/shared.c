/* A module stays loaded for as long as one that has taken a function of its. */
#include "module/services/shared.h"

#include "base/mem.h"
#include "module/context.h"
#include "module/parts.h"

typedef struct {
    Link link;
    const Module *provider;
    char *name;
    void *function;
} Offer;

typedef struct {
    Link link;
    const Module *user, *provider;
} Use;

static Chain offers, uses;

bool module_uses(const Module *user, const Module *provider) {
    CHAIN_EACH (Use, use, &uses, link)
        if (use->user == user && use->provider == provider) return true;
    return false;
}

static const Offer *find(const char *name) {
    CHAIN_EACH (Offer, offer, &offers, link)
        if (strcmp(offer->name, name) == 0) return offer;
    return NULL;
}

static int export_shared_api(RedisModuleCtx *ctx, const char *name, void *function) {
    if (find(name)) return REDISMODULE_ERR;
    Offer *offer = mem_alloc(sizeof *offer);
    *offer = (Offer){.provider = ctx->module, mem_strdup(str_from(name)), function};
    chain_append(&offers, &offer->link);
    return REDISMODULE_OK;
}

static void *get_shared_api(RedisModuleCtx *ctx, const char *name) {
    const Offer *offer = find(name);
    if (!offer) return NULL;
    if (offer->provider != ctx->module && !module_uses(ctx->module, offer->provider)) {
        Use *use = mem_alloc(sizeof *use);
        *use = (Use){.user = ctx->module, offer->provider};
        chain_append(&uses, &use->link);
    }
    return offer->function;
}

static const char *refuse_unload(const Module *module) {
    CHAIN_EACH (Use, use, &uses, link)
        if (use->provider == module)
            return "the module exports APIs used by other modules. Please unload them first and "
                   "try again";
    return NULL;
}

static void forget(Module *module) {
    CHAIN_EACH (Use, use, &uses, link) {
        if (use->user != module && use->provider != module) continue;
        chain_remove(&uses, &use->link);
        mem_free(use);
    }
    CHAIN_EACH (Offer, offer, &offers, link) {
        if (offer->provider != module) continue;
        chain_remove(&offers, &offer->link);
        mem_free(offer->name);
        mem_free(offer);
    }
}

void module_register_shared(void) {
    static const ApiRow rows[] = {
        API(ExportSharedAPI, export_shared_api),
        API(GetSharedAPI, get_shared_api),
    };
    static const ModuleHooks hooks = {.refuse_unload = refuse_unload, .forget = forget};
    api_register(rows, COUNT_OF(rows));
    module_add_hooks(&hooks);
}
