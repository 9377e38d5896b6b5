/* FUNCTION and FCALL, and the server's libraries, which are saved and loaded with the data. */
#pragma once

/* Declares the commands and statistics. */
void function_register(void);

/* Deletes every library, before the data is loaded anew. */
void function_flush(void);

/* The libraries that a load has set aside replace all others, or are deleted. */
void function_adopt_aside(void);
void function_discard_aside(void);
