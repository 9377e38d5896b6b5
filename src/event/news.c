/* The listeners for news. */
#include "event/news.h"

NewsListener *news_listeners[NEWS_KINDS];

void news_listen(NewsKind kind, NewsListener *listener) { news_listeners[kind] = listener; }
