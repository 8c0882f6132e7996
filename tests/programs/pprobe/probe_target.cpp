/* clang-format off */
// Known values behind C++ names; see cases.tsv. c++ -g -O2 probe_target.cpp
#define KEEP __attribute__((noinline, used))
volatile long sink, one = 1;

namespace shop {
struct Base { long serial = 11; };
struct Cart : Base {
	long total;
	KEEP Cart(long start) : total(start) { sink = start; }
	KEEP long add(long price) { return sink = total += price; }
	KEEP long operator+=(long more) { return sink = total += 2 * more; }
};
KEEP long scale(int small) { return sink = small; }
KEEP long scale(long big) { return sink = big + 1; }
template <class T> KEEP T twice(T value) { sink = value; return value * 2; }
KEEP long peek(const Cart &cart) { return sink = cart.total; }
}

int main(int argc, char **)
{
	shop::Cart cart(100 * one);
	cart.add(5 * one);
	cart += 6 * one;
	shop::scale(int(7 * one));
	shop::scale(8 * one);
	shop::twice<int>(9 * one);
	shop::twice<long>(10 * one);
	shop::peek(cart);
	return argc > 1 ? shop::peek(cart) : 0;
}
