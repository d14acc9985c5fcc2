// Direct and mutual recursion, entered from more than one place.
void b(int n);

void c(void)
{
}

void a(int n)
{
    c();
    if (n)
        b(n - 1);
}

void b(int n)
{
    c();
    if (n == 4)
        b(3);
    else if (n)
        a(n - 1);
}

int fib(int n)
{
    return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

void other(void)
{
    b(0);
    fib(3);
}

int main(void)
{
    a(7);
    fib(10);
    other();
    return 0;
}
