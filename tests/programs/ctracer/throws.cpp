// Exceptions that pass through methods, and that methods catch.
#include <cstdio>
#include <stdexcept>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

namespace bank
{
struct ledger {
	int entries = 0;
};

class account : public ledger
{
      public:
	explicit account(long start);
	~account();
	long withdraw(long amount);
	long pay(long amount);
	bool try_pay(long amount);

      private:
	long balance;
	int refusals = 0;
};

APART account::account(long start) : balance(start)
{
}

APART account::~account()
{
	std::printf("closed at %ld after %d refusals\n", balance, refusals);
}

APART long account::withdraw(long amount)
{
	if (amount > balance)
		throw std::range_error("overdrawn");
	entries++;
	return balance -= amount;
}

APART long account::pay(long amount)
{
	return withdraw(amount) * 2;
}

APART bool account::try_pay(long amount)
{
	try {
		pay(amount);
		return true;
	} catch (const std::range_error &) {
		refusals++;
		return false;
	}
}

APART int audit(const account &books)
{
	return books.entries;
}
} // namespace bank

int main()
{
	bank::account account(100);

	for (int i = 0; i < 5; i++)
		std::printf("%d\n", account.try_pay(30));
	try {
		account.pay(1000);
	} catch (const std::exception &error) {
		std::printf("%s %d\n", error.what(), bank::audit(account));
	}
}
