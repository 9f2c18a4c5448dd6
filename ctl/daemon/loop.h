/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The daemon's thread: its event loop, its clock and its log. Nothing in it may block. */
#ifndef XR_DAEMON_LOOP_H
#define XR_DAEMON_LOOP_H

#include <stdint.h>
#include <systemd/sd-event.h>

extern sd_event *xr_loop;

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t xr_loop_now(void);

/* A one-shot timer that starts off. Free it with sd_event_source_disable_unref(). */
int xr_timer_create(sd_event_source **timer, sd_event_time_handler_t expired, void *data);

/* Fire at a time of xr_loop_now(): 0 for the loop's next turn, XR_NEVER to stop the timer. */
void xr_timer_set(sd_event_source *timer, uint64_t when);

/* One line on stderr. Not for what an unprivileged user can cause at will. */
void xr_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
