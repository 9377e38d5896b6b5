/* LOLWUT: a picture, and the server's version. */
#pragma once

void lolwut_register(void);
