/* Most keys are turned away by one comparison. Of equal scores, the earlier stays ahead. */
#include "tools/cli/podium.h"

#include "base/mem.h"

Podium podium_create(size_t count) {
    return (Podium){mem_zalloc(count * sizeof(PodiumStep)), count};
}

void podium_free(Podium *podium) {
    for (size_t i = 0; i < podium->count; i++) buf_free(&podium->steps[i].key);
    mem_free(podium->steps);
}

bool podium_offer(Podium *podium, Str key, uint64_t score, const char *label) {
    PodiumStep *steps = podium->steps;
    size_t at = podium->count;
    while (at > 0 && steps[at - 1].score < score) at--;
    if (at == podium->count) return false;
    buf_free(&steps[podium->count - 1].key);
    memmove(steps + at + 1, steps + at, (podium->count - at - 1) * sizeof *steps);
    steps[at] = (PodiumStep){.score = score, .label = label};
    buf_append(&steps[at].key, key);
    return true;
}
