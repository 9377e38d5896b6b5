/* The assembler reads the files in page/. http.mk has this compiled again when one changes. */
#include "server/http/assets.h"

#define EMBED(name, file)                                                                          \
    extern const char assets_##name[];                                                             \
    __asm__(".pushsection .rodata\n.hidden assets_" #name "\nassets_" #name ":\n"                  \
            ".incbin \"src/server/http/page/" file "\"\n.byte 0\n.popsection")

EMBED(markup, "index.html");
EMBED(style, "page.css");
EMBED(page, "page.js");
EMBED(plot, "plot.js");
EMBED(text, "text.js");
EMBED(icon, "icon.svg");

#define SCRIPT "text/javascript; charset=utf-8"

static const struct {
    const char *path, *type, *text;
} assets[] = {
    {"/", "text/html; charset=utf-8", assets_markup},
    {"/page.css", "text/css; charset=utf-8", assets_style},
    {"/page.js", SCRIPT, assets_page},
    {"/plot.js", SCRIPT, assets_plot},
    {"/text.js", SCRIPT, assets_text},
    {"/icon.svg", "image/svg+xml", assets_icon},
};

bool assets_answer(Exchange *exchange) {
    for (size_t i = 0; i < COUNT_OF(assets); i++) {
        if (strcmp(exchange->path, assets[i].path) != 0) continue;
        exchange->type = assets[i].type;
        buf_append(&exchange->body, str_from(assets[i].text));
        return true;
    }
    return false;
}
