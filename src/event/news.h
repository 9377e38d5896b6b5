/* What happens to the server as a whole, for a listener in a higher layer: the modules. News that
 * nobody wants costs its teller one branch. */
#pragma once

#include "base/core.h"

/* The listener may run commands and change keys, except where a kind is marked "amid": that comes
 * in the middle of other work. */
typedef enum {
    NEWS_CRON,  /* `number` is hz */
    NEWS_SLEEP, /* `holds` before the loop polls, and not after */
    NEWS_SHUTDOWN,
    NEWS_CONFIG_SET,       /* `subject` has `number` pairs of Strs: a name and a value */
    NEWS_CLIENT_OPENED,    /* these four: `subject` is the Client */
    NEWS_CLIENT_RESUMED,   /* amid */
    NEWS_CLIENT_CLOSING,   /* amid */
    NEWS_CLIENT_LEFT_USER, /* amid */
    NEWS_ROLE,         /* amid. `holds` for a replica, of the host `subject` and port `number` */
    NEWS_LINK,         /* amid. `holds` if the link to the primary is now up */
    NEWS_REPLICA,      /* amid. `holds` if one has come online, and not if one has gone */
    NEWS_FLUSH_BEGINS, /* these two: `number` is the database or -1, and `holds` for ASYNC */
    NEWS_FLUSH_ENDED,
    NEWS_SWAPPED,       /* `number` and `other` are the databases */
    NEWS_KEY_LEAVING,   /* amid. `subject` is the Entry, still whole, and `number` a KeyFate */
    NEWS_SAVE_BEGINS,   /* `subject` is the Snapshot */
    NEWS_SAVE_ENDED,    /* amid. Here and in the other ends, `holds` if it has worked */
    NEWS_LOAD_BEGINS,   /* `number` is a LoadSource */
    NEWS_LOAD_ADVANCED, /* by `number` 1024ths in all, or -1 if that is unknown */
    NEWS_KEY_LOADED,    /* `subject` is its name, a Str, and `number` its database */
    NEWS_LOAD_ENDED,
    NEWS_ASIDE_BEGINS,  /* a load beside the data that is being served */
    NEWS_ASIDE_ADOPTED, /* its keys have passed no gate. Long work must call `pause` often */
    NEWS_ASIDE_ENDED,
    NEWS_KINDS,
} NewsKind;

typedef enum { FATE_DELETED, FATE_EXPIRED, FATE_EVICTED, FATE_OVERWRITTEN } KeyFate;
typedef enum { SOURCE_DUMP, SOURCE_LOG, SOURCE_PRIMARY } LoadSource;

typedef struct {
    NewsKind kind;
    bool holds;
    int number, other;
    const void *subject;
    void (*pause)(void);
} News;

typedef void NewsListener(const News *news);

/* Each kind has one listener at most, and NULL is none. */
void news_listen(NewsKind kind, NewsListener *listener);

extern NewsListener *news_listeners[NEWS_KINDS];

static inline void news_tell(News news) {
    if (UNLIKELY(news_listeners[news.kind])) {
        News told = news; /* so that only this branch builds it */
        news_listeners[news.kind](&told);
    }
}

static inline void news_tell_fate(const void *entry, KeyFate fate) {
    news_tell((News){NEWS_KEY_LEAVING, .number = (int)fate, .subject = entry});
}
