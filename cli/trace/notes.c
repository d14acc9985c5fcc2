#include "trace/notes.h"

enum { NOTE_LIMIT = 16 };

static void add(struct notes *notes, struct note_record note)
{
    size_t count = notes->texts.strings.count;
    if (count >= NOTE_LIMIT && !note.lost_calls)
        note.text = note.is_gap ? "more is missing than there is room to note"
                                : "there were more notes than are kept";
    if (intern_add(&notes->texts, note.text) == count)
        writer_record(notes->writer, RECORD_NOTE, count + 1, &note);
}

void notes_add(struct notes *notes, uint64_t lost_calls, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    add(notes, (struct note_record){.text = text, .lost_calls = lost_calls});
}

void notes_add_gap(struct notes *notes, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    add(notes, (struct note_record){.text = text, .is_gap = true});
}

void notes_fini(struct notes *notes)
{
    intern_fini(&notes->texts);
}
