/* EVAL, its like, and SCRIPT. */
#pragma once

/* Declares the commands, and the settings and statistics of scripts. */
void eval_register(void);
