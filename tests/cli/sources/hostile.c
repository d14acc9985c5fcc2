// Six functions for a test to rename, on a thread with an awkward name.
#include <sys/prctl.h>
#include <unistd.h>

#define DEFINE(name)                                                                               \
    void name(void)                                                                                \
    {                                                                                              \
        usleep(3000); /* </script> ]]> */                                                          \
    }

DEFINE(f0)
DEFINE(f1)
DEFINE(f2)
DEFINE(f3)
DEFINE(f4)
DEFINE(f5)

void all(void)
{
    f0(); // </script><!-- ]]>
    f1();
    f2();
    f3();
    f4();
    f5();
}

int main(void)
{
    prctl(PR_SET_NAME, "\"</script>\n\xff;");
    all();
    return 0;
}
