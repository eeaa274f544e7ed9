/* An enumeration is promoted to int, a null pointer stays null in a second base, a variable template
 * has a value, a conversion operator's result is converted further or names a place, and a reference
 * to a maximum is to one of its operands.
 * launches: 2
 */
#include <algorithm>
#include <cstdio>
#include <functional>

enum Side { Left = 1, Right = 2 };
struct Named { int name = 1; };
struct Weighed { int weight = 2; };
struct Item : Named, Weighed {};
struct Real { int value; operator double() const { return value; } };
template <class T> constexpr T scale = T(3.25);

static const int &greater(const int &a, const int &b) { return std::max(a, b); }

int main()
{
    long halves[64];
    double scaled[64];
    int weights[64], least = 1;
    Item items[64];
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        Side side = i & 1 ? Left : Right;
        Weighed *part = i % 2 ? &items[i] : nullptr;
        halves[i] = (side - 3) / 2 + 4 * ((i > 2 ? Real{i} : 1) / 2);
        scaled[i] = i * scale<double> + std::max<double>(i, 7) / 2;
        weights[i] = part ? part->weight : -1;
    }
    const int &most = std::max(least, weights[41]);
    auto wrapped = std::ref(weights[9]);
#pragma omp parallel for
    for (int i = 0; i < 64; i++) {
        int own = i, floor = 7;
        reinterpret_cast<int(&)[2]>(items[i])[1] = greater(own, floor);
        weights[i] = 3 * i + items[i].weight;
    }
    static_cast<int &>(wrapped) += 100;
    long ninth = wrapped;
    std::printf("%ld %g %d %ld\n", halves[5], scaled[5], most, ninth);
    return 0;
}
