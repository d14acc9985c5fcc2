// Text in SVG and HTML.
#pragma once

#include "console/out.h"

// Writes any text so that it stays text, in an element or a quoted attribute.
void markup_text(struct out *out, const char *text);
