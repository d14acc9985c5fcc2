#include "trace/notes.h"

enum { NOTE_LIMIT = 16 };

void notes_add(struct notes *notes, uint64_t lost_calls, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    size_t count = notes->texts.strings.count;
    char *kept = count < NOTE_LIMIT || lost_calls ? text : "there were more notes than are kept";
    if (intern_add(&notes->texts, kept) == count)
        writer_record(notes->writer, RECORD_NOTE, count + 1,
                      &(struct note_record){kept, lost_calls});
}

void notes_fini(struct notes *notes)
{
    intern_fini(&notes->texts);
}
