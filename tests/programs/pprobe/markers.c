/* SDT markers, written out as <sys/sdt.h> does for x86-64. The second fires only while its semaphore is
 * raised. */
#define MARKER(name, semaphore, operands, ...)                                                               \
	__asm__ volatile("990: nop\n"                                                                        \
			 ".pushsection .note.stapsdt,\"?\",\"note\"\n.balign 4\n.4byte 8, 994f-993f, 3\n"    \
			 ".asciz \"stapsdt\"\n993: .8byte 990b, 0, " semaphore "\n"                          \
			 ".asciz \"shop\"\n.asciz \"" #name "\"\n.asciz \"" operands "\"\n"                  \
			 "994: .balign 4\n.popsection" ::__VA_ARGS__)

unsigned short raised __attribute__((section(".probes")));
long stock[3] = { 10, 20, 30 };
volatile int price = -5;

int main(void)
{
	const char *volatile name = "pear";

	for (int i = 0; i < 2; i++)
		MARKER(sale, "0", "-4@%0 8@%1 4@%2 8@%3", "r"(price - i), "m"(stock[2]), "n"(7), "m"(name));
	if (*(volatile unsigned short *)&raised)
		MARKER(audit, "raised", "-4@%0", "r"(price));
	return 0;
}
