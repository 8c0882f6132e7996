// Each see() prints what its name means on its line, and a probe there must give the same.
// "open" marks a line for which the DWARF of the compilers named cannot decide, so that it may be refused.
#include <cstdio>
#define APART __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

struct Keyed {
	virtual void key();
	enum { LIMIT = 51 };
	static int shared;
	int held = 53;
};
struct Unused {
	static int val;
};

#ifdef SECOND
void Keyed::key() {}
int Keyed::shared = 52, Unused::val = 54;
namespace far { int distant = 55; }
static int twin = 56;
int *other_twin = &twin;
APART void see(int line, long value) { printf("%d %ld\n", line, value); }
#else
void see(int line, long value);
namespace far { extern int distant; }

int val = 1, K = 2, RED = 3, held = 4, shared = 5, LIMIT = 6, N = 7, count = 8, later = 9;
static int twin = 10;
const int FIXED = -11;
enum Colour { GREEN = 12 } colour;
enum class Scoped { val = 13 };
namespace { int hidden = 14; }

namespace n {
int val = 20;
namespace m { int val = 21, deep = 22; }
inline namespace v1 {
int K = 23;
APART int versioned(int a) { return a + K; }
}
APART void f()
{
	see(__LINE__, val);
	see(__LINE__, ::val);
	see(__LINE__, m::val);
	see(__LINE__, K);
	see(__LINE__, n::K);
	see(__LINE__, hidden);
	see(__LINE__, twin);
	see(__LINE__, FIXED);
	see(__LINE__, later); // open: g++ clang++
}
int later = 24;
}
namespace alias = n::m;

namespace p {
APART void before()
{
	see(__LINE__, val);
}
using n::m::val;
using namespace far;
APART void after()
{
	see(__LINE__, val);
	see(__LINE__, distant);
	see(__LINE__, alias::deep);
}
}

namespace outer {
int deep = 25;
APART void directed()
{
	using namespace n::m; // its names appear in the global namespace, so the nearer one wins
	see(__LINE__, deep);
}
}

APART void blocks(int count)
{
	see(__LINE__, val);
	{
		using n::m::val;
		volatile int keeps_block = 0;
		see(__LINE__, val); // open: g++
		see(__LINE__, keeps_block);
	}
	see(__LINE__, val);
	{
		enum { count = 30 };
		volatile auto keeps_block = count;
		see(__LINE__, count); // open: g++ clang++
		see(__LINE__, keeps_block);
	}
	see(__LINE__, count); // open: g++ clang++
	{
		static volatile int K = 31;
		volatile int keeps_block = K;
		see(__LINE__, K); // open: clang++
		see(__LINE__, keeps_block);
	}
	see(__LINE__, K); // open: clang++
	using namespace n::m;
	see(__LINE__, deep);
	enum Own { ALONE = 32 } own = ALONE;
	see(__LINE__, ALONE);
	see(__LINE__, own);
}

INLINE void inlined(int a)
{
	using n::val;
	using n::m::deep;
	const int K = 33;
	static int own = 34;
	own += a;
	see(__LINE__, val); // open: g++
	see(__LINE__, deep);
	see(__LINE__, K);
	see(__LINE__, own);
	see(__LINE__, RED);
}

struct Base {
	int val = 40;
	static int count;
	enum { RED = 41 } colour = RED;
};
struct Pad { long pad = 0; };
struct Derived : Pad, Base {
	static constexpr int K = 42;
	union { int held = 43; };
	struct Inner { void nested(); };
	void method();
	static void alone();
};
int Base::count = 44;

APART void Derived::method()
{
	see(__LINE__, val);
	see(__LINE__, Base::val);
	see(__LINE__, held);
	see(__LINE__, RED);
	auto member = [this](int q) APART {
		see(__LINE__, val);
		see(__LINE__, q);
		see(__LINE__, count);
		see(__LINE__, this->held);
	};
	member(val + 5);
}
APART void Derived::alone()
{
	see(__LINE__, K);
	see(__LINE__, count);
	see(__LINE__, Derived::K);
	see(__LINE__, Colour::GREEN);
	see(__LINE__, GREEN);
}
APART void Derived::Inner::nested()
{
	see(__LINE__, K);
}

struct Heir : Keyed, Unused {
	APART void method()
	{
		see(__LINE__, LIMIT);
		see(__LINE__, shared);
		see(__LINE__, held);
		see(__LINE__, val);
	}
};

template <int N, class T> struct Box : T {
	APART void method()
	{
		see(__LINE__, N);
		see(__LINE__, val); // open: g++ clang++
	}
};

INLINE int marked(int a)
{
	see(__LINE__, a);
	return a + 1;
}

template <class T> INLINE void unmarked(T count)
{
	see(__LINE__, count);
	T K = marked(count);
	see(__LINE__, K);
}

APART void without_blocks()
{
	enum { count = 61 } kept = count;
	see(__LINE__, count); // open: clang++
	see(__LINE__, kept);
}

APART void only_an_enum_in_a_block()
{
	{
		enum { count = 62 };
		see(__LINE__, count); // open: g++ clang++
	}
	see(__LINE__, count); // open: g++ clang++
}

namespace n {
INLINE void holds_lambda(int a)
{
	[](int count) APART {
		see(__LINE__, val);
		see(__LINE__, count);
	}(a);
}
}

APART void lambdas(int val)
{
	static int own = 60;
	own += val;
	auto apart = [&val](int count) APART {
		see(__LINE__, val);
		see(__LINE__, count);
		see(__LINE__, own);
	};
	apart(val + 1);
	auto within = [](int count) __attribute__((always_inline)) {
		see(__LINE__, count);
		see(__LINE__, K);
	};
	see(__LINE__, count);
	within(val + 2);
	see(__LINE__, val);
	auto generic = [](auto count) APART {
		see(__LINE__, count);
	};
	generic(val + 3);
	generic(val + 4L);
	struct Local {
		APART static void method(int K)
		{
			see(__LINE__, K);
			see(__LINE__, own);
		}
	};
	Local::method(val + 5);
	see(__LINE__, count);
}

struct Grandparent {
	int kept = 101, masked = 102;
};
struct Parent : Grandparent {
	int kept = 103;
};
struct Child : Parent {
	using Grandparent::kept;
	static int masked, count;
	int own = 104;
	APART void method(Child *other)
	{
		see(__LINE__, kept); // open: clang++
		see(__LINE__, other->kept); // open: clang++
		see(__LINE__, Parent::kept);
		see(__LINE__, Child::own);
		see(__LINE__, other->masked);
	}
	friend APART void befriended(Child &)
	{
		see(__LINE__, count); // open: g++ clang++
	}
};
int Child::masked = 105, Child::count = 106;

APART void unrecorded(Grandparent pair)
{
	try {
		see(__LINE__, val);
	} catch (int val) {
		see(0, val);
	}
	see(__LINE__, val); // open: clang++
	see(__LINE__, N); volatile int N = 107; // open: g++ clang++
	see(__LINE__, N);
	auto [K, RED] = pair;
	see(__LINE__, K); // open: clang++
	see(__LINE__, held);
}

int main(int argc, char **)
{
	twin += argc;
	hidden += argc;
	n::f();
	p::before();
	p::after();
	outer::directed();
	blocks(argc + 70);
	inlined(argc);
	inlined(argc + 1);
	static Derived derived;
	derived.method();
	Derived::alone();
	Derived::Inner().nested();
	static Heir heir;
	heir.method();
	Box<80, Base>().method();
	unmarked(argc + 3);
	unmarked(argc + 4L);
	without_blocks();
	only_an_enum_in_a_block();
	n::holds_lambda(argc);
	lambdas(argc + 90);
	static Child child;
	child.method(&child);
	befriended(child);
	unrecorded(child);
	return Scoped(argc) == Scoped::val;
}
#endif
