/* As much of kqueue(2) as the loop uses, for tests on a system that lacks it. */
#pragma once

#include <stdint.h>
#include <time.h>

struct kevent {
    uintptr_t ident;
    short filter;
    unsigned short flags;
    unsigned fflags;
    intptr_t data;
    void *udata;
};

enum { EVFILT_READ = -1, EVFILT_WRITE = -2 };
enum { EV_ADD = 0x1, EV_DELETE = 0x2, EV_EOF = 0x8000 };

#define EV_SET(event, ...) (*(event) = (struct kevent){__VA_ARGS__})

int kqueue(void);
int kevent(int queue, const struct kevent *changes, int change_count, struct kevent *events,
           int max_events, const struct timespec *timeout);
