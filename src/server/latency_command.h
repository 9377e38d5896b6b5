/* LATENCY, which reads the latency monitor. */
#pragma once

void latency_command_register(void);
