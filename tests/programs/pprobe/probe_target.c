/* clang-format off */
/* Every probed value is known by construction; cases.tsv lists them.
 * cc -g -O2 -c -DSECOND probe_target.c -o second.o && cc -g -O2 probe_target.c second.o */
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#else
#define OPAQUE __attribute__((noipa))
#endif
#define NOINLINE __attribute__((noinline))

extern volatile long sink;
void clobber(long value);
long second(long value);

static NOINLINE long twin(long t)
{
	sink = t;
	return t + sink;
}

#ifdef SECOND
volatile long sink;

OPAQUE void clobber(long value)
{
	sink = value;
}

long second(long value)
{
	return twin(value) + twin(value + 1);
}
#else
struct pair { long first, last; };
struct halves { int low, high; };
struct node {
	int id;
	unsigned flag : 1, mode : 3;
	int delta : 5;
	unsigned long wide : 40;
	union { long any; struct { short left, right; }; };
	struct { unsigned : 4; unsigned inner : 6; };
	struct pair pair;
	int row[4], grid[2][3];
	char label[8];
	const char *name;
	struct node *next;
	enum { RED, GREEN = 5 } colour;
};
struct __attribute__((packed)) tight { char lead; unsigned long skip : 5, across : 30; };

struct node tail = { .id = 202, .name = "tail" };
struct node head = {
	.id = 101, .flag = 1, .mode = 5, .delta = -3, .wide = 0x123456789a, .left = 11, .right = 12, .inner = 33,
	.pair = { 21, 22 }, .row = { 31, 32, 33, 34 }, .grid = { { 41, 42, 43 }, { 44, 45, 46 } }, .label = "label",
	.name = "head", .next = &tail, .colour = GREEN,
};
struct tight tight = { 1, 2, 0x2abcdef1 };
long global = 777;
__thread long per_thread = 888;
volatile long one = 1;

OPAQUE long plain(long a, int b) { clobber(a); return a + b; }
OPAQUE long members(struct node *n) { clobber(n->id); return n->id; }
OPAQUE long packed(struct tight *t) { clobber(t->across); return t->lead; }
OPAQUE long eight(long a, long b, long c, long d, long e, long f, long g, long h) { return a + b + c + d + e + f + g + h; }
OPAQUE long pieces(struct pair p) { clobber(p.first); return p.first * p.last; }
OPAQUE long one_register(struct halves h) { clobber(h.low); return h.low * h.high; }
OPAQUE double real(double d) { clobber(d); return d * 2; }

OPAQUE long dead(long gone)
{
	clobber(gone);
	clobber(2); /* @dead */
	return sink;
}

OPAQUE long locals(long seed)
{
	long kept = seed * 3, plus = seed + 7, fixed = 55;
	struct pair stacked = { seed, seed + 1 };
	static long counter = 66;

	clobber((long)&stacked);
	clobber(kept); /* @locals */
	counter += sink;
	{
		long kept = sink + 1000;
		clobber(kept);
		clobber(kept + 1); /* @shadow */
		clobber(kept + 2);
	}
	return kept + plus + fixed + seed + counter;
}

OPAQUE long loop(long times)
{
	long sum = 0;

	for (long i = 0; i < times; i++) {
		clobber(i); /* @loop */
		sum += sink;
	}
	return sum;
}

static inline __attribute__((always_inline)) long inlined(long v)
{
	clobber(v); /* @inlined */
	return v + sink;
}

OPAQUE long inliner(long x) { return inlined(x) + inlined(x + 10) + inlined(9); }

/* gcc -O2 makes by_constant.constprop.0, by_member.isra.0, split.part.0 and rare.cold. */
static NOINLINE long by_constant(long k, long v) { clobber(v); return k * v + sink; }
static NOINLINE long by_member(struct pair *p, long v) { long last = p->last; clobber(last); return last + v; }
static long split(long s)
{
	if (__builtin_expect(s < 100, 1))
		return 0;
#define EIGHT clobber(s); clobber(s + 1); clobber(s + 2); clobber(s + 3); clobber(s + 4); clobber(s + 5); clobber(s + 6); clobber(s + 7);
	EIGHT EIGHT EIGHT
	return sink;
}
OPAQUE long splitter(long x) { return split(x) + split(x + 200) + split(x + 1); }
OPAQUE __attribute__((cold)) void complain(long value) { sink = value; }
OPAQUE long rare(long r)
{
	if (r > 5) {
		complain(r); /* @cold */
		complain(r + 1);
	}
	return r + sink;
}

int main(void)
{
	long u = one, sum = plain(41 * u, -2 * u) + members(&head) + packed(&tight);

	sum += eight(u, 2 * u, 3 * u, 4 * u, 5 * u, 6 * u, 7 * u, 8 * u);
	sum += pieces((struct pair){ 51 * u, 52 * u }) + one_register((struct halves){ 61 * u, 62 * u }) + real(1.5 * u);
	sum += dead(71 * u) + locals(10 * u) + loop(3 * u) + inliner(20 * u);
	sum += by_constant(4, 81 * u) + by_constant(4, 82 * u) + by_member(&(u ? &head : &tail)->pair, 91 * u);
	sum += splitter(u) + rare(u) + rare(6 * u) + twin(301 * u) + second(302 * u);
	sink = sum + global + per_thread;
	return 0;
}
#endif
