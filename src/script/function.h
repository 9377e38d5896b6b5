/* FUNCTION and FCALL, and the server's libraries, which are saved and loaded with the data. */
#pragma once

/* Declares the commands and statistics. */
void function_register(void);

/* Deletes every library, before the data is loaded anew. */
void function_flush(void);
