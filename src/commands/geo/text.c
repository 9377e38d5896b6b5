/* Arguments and replies of the geo commands. */
#include "commands/geo/text.h"

#include "base/double.h"
#include "base/number.h"

bool geo_parse_point(Call *call, const Str *arguments, GeoPoint *point) {
    if (!double_parse(arguments[0], &point->longitude) ||
        !double_parse(arguments[1], &point->latitude))
        reply_error(call->reply, "ERR value is not a valid float");
    else if (!geo_is_on_map(*point))
        reply_error(call->reply, "ERR invalid longitude,latitude pair %f,%f", point->longitude,
                    point->latitude);
    else return true;
    return false;
}

bool geo_parse_unit(Call *call, Str name, double *metres) {
    if (str_is(name, "m")) *metres = 1;
    else if (str_is(name, "km")) *metres = 1000;
    else if (str_is(name, "ft")) *metres = 0.3048;
    else if (str_is(name, "mi")) *metres = 1609.34;
    else {
        reply_error(call->reply, "ERR unsupported unit provided. please use M, KM, FT, MI");
        return false;
    }
    return true;
}

void geo_reply_point(Reply *reply, GeoPoint point) {
    char text[DOUBLE_MAX_LEN];
    reply_array(reply, 2);
    reply_double_text(reply, (Str){text, double_format(text, point.longitude)});
    reply_double_text(reply, (Str){text, double_format(text, point.latitude)});
}

void geo_reply_distance(Reply *reply, double distance) {
    enum { DECIMALS = 4, SCALE = 10000 };
    uint64_t scaled = (uint64_t)llrint(distance * SCALE);
    char text[NUMBER_MAX_LEN + 1 + DECIMALS];
    size_t point = number_format_unsigned(text, scaled / SCALE);
    text[point] = '.';
    for (size_t i = DECIMALS; i > 0; i--, scaled /= 10) text[point + i] = (char)('0' + scaled % 10);
    reply_bulk(reply, (Str){text, point + 1 + DECIMALS});
}
