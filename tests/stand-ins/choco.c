/* Stands in for Chocolatey 2, from its command reference. Its source has versions 1.0.0 and 2.0.0 of each package whose
   name starts with "tst". What is installed is a file in C:\ProgramData\chocolatey\lib that holds the version. */
#include <direct.h>
#include <io.h>
#include <stdio.h>
#include <string.h>

static int count;
static char **words;

/* The value of an option, "" for a switch, or NULL. */
static const char *option(const char *name) {
    for (int at = 2; at < count; at++)
        if (!strncmp(words[at], name, strlen(name))) return words[at] + strlen(name);
    return NULL;
}

static int takes_only(const char *known) {
    for (int at = 2; at < count; at++) {
        char name[80];
        snprintf(name, sizeof name, " %.*s ", (int)strcspn(words[at], "="), words[at]);
        if (words[at][0] == '-' && !strstr(known, name)) return !printf("Invalid argument %s\n", words[at]);
    }
    return 1;
}

static const char *installed(const char *name) {
    static char version[40];
    FILE *file = fopen(name, "r");
    if (!file) return NULL;
    fscanf(file, "%39s", version);
    fclose(file);
    return version;
}

static int install(const char *name, int upgrading) {
    const char *old = installed(name), *asked = option("--version="), *new = asked ? asked : "2.0.0";
    if (strncmp(name, "tst", 3) || !(*new == '1' || *new == '2')) return !!printf("%s was not found.\n", name);
    if (old && !option("--force")) {
        if (!upgrading || *old == *new) return !printf("%s v%s already installed.\n", name, old);
        if (*new < *old && !option("--allow-downgrade")) return !!printf("A newer version is already installed.\n");
    }
    FILE *file = fopen(name, "w");
    fprintf(file, "%c.0.0\n", *new);
    return fclose(file);
}

int main(int given_count, char **given_words) {
    count = given_count, words = given_words;
    const char *verb = count > 1 ? words[1] : "", *name = count > 2 ? strlwr(words[2]) : "";
    mkdir("C:\\ProgramData\\chocolatey\\lib");
    chdir("C:\\ProgramData\\chocolatey\\lib");
    if (!strcmp(verb, "--version")) return puts("2.3.0") == EOF;
    if (!strcmp(verb, "list") && option("--limit-output") && takes_only(" --limit-output ")) {
        struct _finddata_t found;
        intptr_t search = _findfirst("tst*", &found);
        for (int more = search != -1; more; more = !_findnext(search, &found))
            printf("%s|%s\n", found.name, installed(found.name));
        return 0;
    }
    if (!strcmp(verb, "search") && takes_only(" --limit-output --exact --source --prerelease ")) {
        if (!strncmp(name, "tst", 3)) printf("%s|2.0.0\n", name);
        return 0;
    }
    /* Without --yes the rest would ask before they ran a package's script. */
    if (!option("--yes")) return 1;
    if (!strcmp(verb, "uninstall") && takes_only(" --yes --version --uninstall-arguments --override-arguments --force "))
        return remove(name) != 0;
    if ((!strcmp(verb, "install") || !strcmp(verb, "upgrade")) &&
        takes_only(" --yes --no-progress --version --source --install-arguments --package-parameters --execution-timeout"
                   " --force --prerelease --override-arguments --forcex86 --allow-downgrade "))
        return install(name, *verb == 'u');
    return 1;
}
