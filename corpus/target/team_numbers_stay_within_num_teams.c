/* Each team adds to a slot of its own, in an array that num_teams sizes. A false if() keeps a
 * construct on the host.
 * launches: 1
 */
#include <omp.h>
#include <stdio.h>

#define TEAMS 6

int main(int argc, char **argv)
{
    long partial[TEAMS] = {0}, sum = 0;
    int on_host = -1, strays[1000];

#pragma omp target teams distribute num_teams(TEAMS) map(tofrom: partial, strays)
    for (int i = 0; i < 1000; i++) {
        int team = omp_get_team_num();
        partial[team] += i;
        strays[i] = team >= omp_get_num_teams() || omp_get_num_teams() > TEAMS;
    }
#pragma omp target if(argc > 5) map(from: on_host)
    on_host = omp_is_initial_device();

    for (int team = 0; team < TEAMS; team++)
        sum += partial[team];
    for (int i = 0; i < 1000; i++)
        sum += 1000000 * strays[i];
    printf("%ld %d\n", sum, on_host);
    return 0;
}
