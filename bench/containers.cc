// A subject for bench/pheat: lookups, walks and sorting in the standard containers, for about argv[1] seconds.
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

struct Order {
	long id;
	double price;
	int quantity;
	std::string customer;
	bool is_open;
};

struct Shape {
	virtual ~Shape() = default;
	virtual double area() const = 0;
};

struct Circle : Shape {
	double radius = 2;
	double area() const override { return 3.14 * radius * radius; }
};

struct Box : Shape {
	double width = 2, height = 3;
	double area() const override { return width * height; }
};

struct Market {
	static const int SIZE = 200000;

	std::mt19937 random{ 1 };
	std::map<long, Order> book;
	std::unordered_map<long, Order> index;
	std::vector<Order> all;
	std::list<Order> queue;
	std::deque<Order> recent;
	std::set<long> seen;
	std::vector<std::unique_ptr<Shape>> shapes;

	long random_id() { return random() % (4 * SIZE); }

	Market()
	{
		for (int i = 0; i < SIZE; i++) {
			Order order{ random_id(), double(random() % 1000), int(random() % 50),
				     "c" + std::to_string(i % 999), true };

			book[order.id] = index[order.id] = order;
			all.push_back(order);
			queue.push_back(order);
			recent.push_back(order);
			seen.insert(order.id);
			shapes.emplace_back(i % 2 ? static_cast<Shape *>(new Circle) : new Box);
		}
		std::shuffle(shapes.begin(), shapes.end(), random);
	}

	double look_up(long id)
	{
		auto booked = book.find(id);
		auto indexed = index.find(id);

		return (booked == book.end() ? 0 : booked->second.price) +
		       (indexed == index.end() ? 0 : indexed->second.quantity) + seen.count(id);
	}

	double trade(bool sorts_by_price)
	{
		double sum = 0;

		for (int i = 0; i < SIZE; i++)
			sum += look_up(random_id());
		for (auto &order : queue)
			sum += order.is_open ? order.price : 0;
		for (auto &order : recent)
			sum += order.quantity;
		for (auto &entry : book)
			sum += entry.second.customer.size();
		for (auto &shape : shapes)
			sum += shape->area();
		std::sort(all.begin(), all.end(), [sorts_by_price](const Order &a, const Order &b) {
			return sorts_by_price ? a.price < b.price : a.id < b.id;
		});
		return sum;
	}
};

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? std::stod(argv[1]) : 1, sum = 0;
	Market market;

	for (int round = 0; std::clock() < seconds * CLOCKS_PER_SEC; round++)
		sum += market.trade(round % 2);
	std::printf("%f\n", sum);
}
