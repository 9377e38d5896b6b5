/* The names that rules may use in vain. */
#include "exec/acl/absent.h"

#include "base/glob.h"

/* Both are lists of patterns, with a space after each. */
static const char commands[] =
    /* Replication, Sentinel and cluster */
    "failover psync replconf sync wait sentinel sentinel|* "
    "cluster|migration cluster|syncslots sflush trimslots "
    /* Arrays and vector sets */
    "arcount ardel ardelrange arget argetrange argrep arinfo arinsert arlastitems arlen armget "
    "armset arnext arop arring arscan arseek arset vadd vcard vdim vemb vgetattr vinfo vismember "
    "vlinks vrandmember vrange vrem vsetattr vsim "
    /* The bundled modules */
    "json.* ft.* _ft.* search.* ts.* timeseries.* bf.* cf.* cms.* topk.* tdigest.* "
    /* Valkey's own */
    "cluster|flushslot cluster|*migrations cluster|migrateslots "
    "client|capa client|import-source clusterscan commandlog commandlog|* delifeq script|show ";

static const char categories[] = "json search timeseries bloom cuckoo cms topk tdigest ";

static bool is_listed(const char *list, Str name) {
    for (size_t len; (len = strcspn(list, " ")) > 0; list += len + 1)
        if (glob_match_nocase((Str){list, len}, name)) return true;
    return false;
}

bool acl_is_absent_command(Str name) { return is_listed(commands, name); }

bool acl_is_absent_category(Str name) { return is_listed(categories, name); }
