/* The files of one log, in order: going through them as far as they are sound, and cutting off what
 * follows. Loading and `shrike check` both work with this. All of it blocks. */
#pragma once

#include "persist/aof/manifest.h"
#include "persist/aof/tear.h"
#include "persist/rdb/read.h"

typedef struct {
    char *path; /* owned */
    bool is_base;
} AofPart;

/* A zeroed AofParts is empty and ready. */
typedef struct {
    AofPart *items;
    size_t count;
} AofParts;

void aof_parts_add(AofParts *parts, const char *path, bool is_base);
void aof_parts_add_listed(AofParts *parts, const Manifest *manifest, const char *folder);
void aof_parts_free(AofParts *parts);

/* What is done with the commands, which lie above this folder. */
typedef struct AofPlayer {
    /* Each file begins in database 0. `rdb` is NULL unless it began with one, now read. */
    void (*begin_file)(struct AofPlayer *player, const char *path, const RdbReport *rdb);
    /* Takes the commands of whole, sound entries (persist/aof/entry.h) off `entries`. On failure
     * that begins with the command at fault, and `cause` has been written. */
    bool (*play)(struct AofPlayer *player, Str *entries, Buf *cause);
    RdbReadOptions rdb_options;
} AofPlayer;

typedef enum {
    FLAW_NONE,
    FLAW_TORN,       /* a crash can have left it so */
    FLAW_DAMAGE,     /* among the commands */
    FLAW_BAD_BASE,   /* of which no part can be cut off */
    FLAW_COMMAND,    /* the player has refused one */
    FLAW_UNREADABLE, /* the file is missing, or the system will not read it */
    FLAW_ABANDONED,  /* as progress_advance wished */
} AofFlaw;

typedef struct {
    AofFlaw flaw;
    AofTear tear;
    size_t part;
    uint64_t offset;     /* of the first entry, or command, that was not played */
    uint64_t tail_bytes; /* from there to the end of the last part */
    uint64_t batches;    /* that were verified */
    Buf cause;           /* the caller frees it */
} AofFinding;

/* Plays the parts up to the first flaw, and calls progress_advance on the way. */
AofFinding aof_parts_play(const AofParts *parts, AofPlayer *player);

/* Appends the flaw's file, offset and cause. */
void aof_parts_describe(const AofParts *parts, const AofFinding *finding, Buf *out);

typedef enum { KEEP_TAIL, KEEP_WHOLE } AofKeeping;

/* Ends the log at the finding, which lies among commands, and empties any later parts. Each file's
 * tail, or all of it, is first copied to a new one beside it. `report` says what went where, or
 * what failed. After a crash or a failure on the way, the log still has the same flaw, or none. */
MUST_USE bool aof_parts_cut(const AofParts *parts, const AofFinding *finding, AofKeeping keeping,
                            Buf *report);
