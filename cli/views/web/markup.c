#include "views/web/markup.h"

#include "base/text.h"

void markup_text(struct out *out, const char *text)
{
    static const char signs[] = "<>&\"";
    static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;"};
    AUTO_FREE char *printable = text_printable(text);
    for (const char *at = printable; *at; at++) {
        const char *sign = strchr(signs, *at);
        if (sign)
            out_text(out, entities[sign - signs]);
        else
            out_char(out, *at);
    }
}
