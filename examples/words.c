// Counts its arguments in a search tree, and prints them in order. Usage: words WORD...
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
    const char *word;
    int count;
    struct node *left;
    struct node *right;
};

static struct node *node_new(const char *word)
{
    struct node *node = malloc(sizeof *node);
    if (!node)
        abort();
    *node = (struct node){.word = word, .count = 1};
    return node;
}

// NOLINTBEGIN(misc-no-recursion): the recursion is there to be traced
static void insert(struct node **tree, const char *word)
{
    int order = *tree ? strcmp(word, (*tree)->word) : 0;
    if (!*tree)
        *tree = node_new(word);
    else if (order == 0)
        (*tree)->count++;
    else
        insert(order < 0 ? &(*tree)->left : &(*tree)->right, word);
}

static void print(const struct node *tree)
{
    if (tree->left)
        print(tree->left);
    printf("%d %s\n", tree->count, tree->word);
    if (tree->right)
        print(tree->right);
}
// NOLINTEND(misc-no-recursion)

static struct node *count_words(char **words)
{
    struct node *tree = NULL;
    for (; *words; words++)
        insert(&tree, *words);
    return tree;
}

int main(int argc, char **argv)
{
    static struct node *tree;
    if (argc < 2) {
        fputs("usage: words WORD...\n", stderr);
        return 2;
    }
    tree = count_words(argv + 1);
    print(tree);
    return 0;
}
