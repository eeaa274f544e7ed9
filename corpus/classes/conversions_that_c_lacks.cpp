/* An enumeration is promoted to int, a null pointer stays null in a second base, a variable template
 * has a value, and a reference to a maximum is to one of its operands.
 * launches: 2
 */
#include <algorithm>
#include <cstdio>

enum Side { Left = 1, Right = 2 };
struct Named { int name = 1; };
struct Weighed { int weight = 2; };
struct Item : Named, Weighed {};
template <class T> constexpr T scale = T(3.25);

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
        halves[i] = (side - 3) / 2;
        scaled[i] = i * scale<double> + std::max<double>(i, 7) / 2;
        weights[i] = part ? part->weight : -1;
    }
    const int &most = std::max(least, weights[41]);
    auto copied = [weights] { return weights[4]; };
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
        weights[i] = 3 * i;
    std::printf("%ld %g %d %d\n", halves[5], scaled[5], most, copied());
    return 0;
}
