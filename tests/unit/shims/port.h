/* As much of port_create(3C), port_associate(3C) and port_getn(3C) as the loop uses, for tests on a
 * system that lacks them. */
#pragma once

#include <stdint.h>
#include <time.h>

typedef unsigned uint_t;

typedef struct {
    int portev_events;
    unsigned short portev_source;
    uintptr_t portev_object;
    void *portev_user;
} port_event_t;

enum { PORT_SOURCE_FD = 4 };

int port_create(void);
int port_associate(int port, int source, uintptr_t object, int events, void *user);
int port_dissociate(int port, int source, uintptr_t object);
int port_getn(int port, port_event_t list[], uint_t max, uint_t *count, struct timespec *timeout);
