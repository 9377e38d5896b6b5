/* Loading a whole log, whether Shrike, Redis or Valkey wrote it. `folder` and `stem` are the
 * settings appenddirname and appendfilename. All of this blocks. */
#pragma once

#include "persist/aof/parts.h"

/* Declares the settings that say what damage a load may cut off. */
void aof_read_register(void);

typedef enum {
    AOF_ABSENT,
    AOF_MULTI_PART,  /* there is a manifest, though it may prove unreadable */
    AOF_SINGLE_FILE, /* Redis 6's, in the working directory, which loading moves into the folder */
} AofLayout;

/* Fills an empty `parts`, which stays so if the manifest cannot be read. */
AofLayout aof_find_parts(const char *folder, const char *stem, AofParts *parts);

typedef struct {
    AofLayout layout;
    uint64_t bytes;      /* in all its parts: what a load will report to progress_advance */
    int64_t modified_us; /* when a part that is not empty was last written, or 0 */
} AofSurvey;

/* Looks for a log, and changes nothing. */
AofSurvey aof_survey(const char *folder, const char *stem);

typedef enum { AOF_LOADED, AOF_FAILED, AOF_ABANDONED /* as progress_advance wished */ } AofOutcome;

/* Adds the log's data to the databases, and calls progress_advance on the way. A torn tail is kept
 * aside, cut and logged. On success the log is multi-part, its manifest may lack an increment, and
 * its last file ends where the next batch belongs. Otherwise some of the data has been loaded, and
 * for AOF_FAILED `error` gains one line with the file, the offset, the cause and the remedy. */
MUST_USE AofOutcome aof_read(const char *folder, const char *stem, AofPlayer *player, Buf *error);
