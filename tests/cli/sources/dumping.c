// Linked into a program, writes its code as it is in memory to the file "code".
#include <stdio.h>

extern const char __executable_start[], etext[];

__attribute__((destructor)) static void dump(void)
{
    FILE *file = fopen("code", "w");
    (void)fwrite(__executable_start, 1, etext - __executable_start, file);
    (void)fclose(file);
}
