/* Copies, moves, containers, handlers, statics and virtual calls on the host, between kernels.
 * expect: device
 * launches: 8
 */
#include <algorithm>
#include <cstdio>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

static void raise(double *v, int n, double by)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++)
        v[i] += by + i % 7;
}

struct Field {
    std::string name;
    std::vector<double> cells;
    Field(std::string name, int n) : name(std::move(name)), cells(n, 1.0) {}
    void step() { raise(cells.data(), cells.size(), 1); }
};
struct Probe { virtual ~Probe() = default; virtual double read(const Field &) const = 0; };
struct First : Probe { double read(const Field &f) const override { return f.cells.front(); } };
struct Last : Probe { double read(const Field &f) const override { return f.cells.back(); } };
struct Report { const Field &field; ~Report() { std::printf("end %.1f\n", field.cells[5]); } };

static std::vector<double> table(1000, 2.0);
static const double start = table[3] * 2;

int main()
{
    Field a("a", 1000);
    Report report{a};
    a.step();
    Field b = a;
    b.step();
    std::vector<Field> fields;
    fields.push_back(b);
    fields.emplace_back("c", 1000);
    fields.push_back(std::move(b));
    for (Field &field : fields)
        field.step();
    fields.push_back(fields[0]);
    std::vector<std::unique_ptr<Probe>> probes;
    probes.push_back(std::make_unique<First>());
    probes.emplace_back(new Last);
    for (const Field &field : fields)
        for (auto &probe : probes)
            std::printf("%s %.1f\n", field.name.c_str(), probe->read(field));

    std::map<std::string, double *> by_name{{"table", table.data()}};
    std::list<double *> all;
    all.push_back(a.cells.data());
    raise(by_name["table"], 1000, start);
    raise(all.front(), 1000, 2);
    std::printf("%.1f %.1f\n", table[8], (*all.begin())[8]);

    std::map<int, std::vector<double>> rows;
    rows[4].assign(1000, 3);
    raise(rows[4].data(), 1000, 1);
    auto saved = rows;
    std::printf("%.1f\n", saved[4][13]);

    std::function<double(int)> at = [&](int i) { return table[i]; };
    raise(table.data(), 1000, 1);
    std::printf("%.1f\n", at(20));
    raise(table.data(), 1000, 1);
    std::sort(table.begin(), table.end(), [](double p, double q) { return p > q; });
    raise(table.data(), 1000, 1);
    std::ostringstream text;
    text << table[0] << ' ' << table[999];
    std::istringstream(text.str()) >> table[5] >> table[6];
    try {
        raise(table.data(), 1000, 1);
        if (text.str().size() > 2)
            throw std::runtime_error("stop");
        table[5] = 0;
    } catch (const std::exception &error) {
        std::printf("%s %.1f %.1f\n", error.what(), table[5], table[6]);
    }
    a.step();
}
