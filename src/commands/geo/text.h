/* How the geo commands read and write points, units and distances. */
#pragma once

#include "exec/call.h"
#include "types/geo/geo.h"

#define GEO_UNIT_SYNTAX "M | KM | FT | MI"

/* These have replied with an error when they return false. A point takes two arguments. */
MUST_USE bool geo_parse_point(Call *call, const Str *arguments, GeoPoint *point);
MUST_USE bool geo_parse_unit(Call *call, Str name, double *metres);

void geo_reply_point(Reply *reply, GeoPoint point);
/* With four decimals. */
void geo_reply_distance(Reply *reply, double distance);
