/* A struct with holes. Try `pahole swiss_cheese cheese`, then `pahole -kV swiss_cheese cheese`. */
#include <stdio.h>

struct cheese {
	char name[52];
	char a;
	int b;
	char c;
	int d;
	short e;
};

struct cheese swiss = { .name = "Emmentaler" };

int main(void)
{
	printf("%s takes %zu bytes\n", swiss.name, sizeof(swiss));
	return 0;
}
