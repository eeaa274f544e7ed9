/* Several bases, a member in a base's padding, hidden names, unions, and members that devices lack.
 * expect: device
 * launches: 6
 */
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Sized { Sized(int n) : cells(new double[n]()), count(n) {} double *cells; int count; };
struct Stepped : Sized { Stepped(int n) : Sized(n) {} int step = 3; double scale = 0.5; };
struct Named { std::string name = "grid"; char mark = 'g'; virtual ~Named() {} virtual int rank() const { return 1; } };
struct Grid : Stepped, Named {
    Grid(int n) : Stepped(n) {}
    long double exact = 1;
    unsigned flags : 3;
    std::map<int, std::string> notes;
    union { float weight; int bits; };
    int rank() const override { return 2; }
    void fill()
    {
        weight = 1.5f;
#pragma omp parallel for
        for (int i = 0; i < count; i++)
            cells[i] = scale * i + step * weight + mark;
    }
};

template <class T> struct Store { std::vector<T> values; T offset; };
template <class D, class T> struct Scaled : Store<T> {
    void apply()
    {
        D &self = static_cast<D &>(*this);
#pragma omp parallel for
        for (int i = 0; i < (int)this->values.size(); i++)
            this->values[i] = self.law(i) + this->offset;
    }
};
struct Empty {};
struct Square : Empty, Scaled<Square, double> { double offset = 100; double law(int i) const { return i * 0.25 * i + offset; } };
struct Line : Scaled<Line, float> { float law(int i) const { return 2 * i; } };

struct Cell { Cell(double m = 1) : mass(m), kind(2) {} double mass; int kind; };
struct Tagged : Cell { int tag = 7; };

int main()
{
    const int n = 3000;
    auto grid = std::make_unique<Grid>(n);
    grid->notes[1] = "one";
    grid->fill();
    grid->step = 5;
    grid->fill();
    Named *named = grid.get();
    std::printf("%.2f %d %s\n", grid->cells[n - 1], named->rank(), static_cast<Grid *>(named)->notes[1].c_str());

    Square square;
    Line line;
    square.values.resize(n), line.values.resize(n);
    square.Store<double>::offset = 1, line.offset = 2;
    square.apply(), line.apply();
    std::printf("%.2f %.2f\n", square.values[n - 1], line.values[n - 1]);

    std::vector<Tagged> tagged(n);
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for
        for (int i = 0; i < n; i++) {
            Cell &cell = tagged[i];
            cell = Cell(cell.mass + i);
            tagged[i].tag += i % 5;
        }
        tagged[9].tag++;
    }
    std::printf("%.2f %d %d\n", tagged[n - 1].mass, tagged[n - 1].tag, tagged[9].tag);
}
