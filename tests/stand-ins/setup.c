/* A 32-bit program's installer: `setup /S [/RESTART] [/VERSION=1.0] NAME` lists NAME, and `setup /REMOVE /S NAME` takes it off again. */
#include <stdio.h>
#include <string.h>
#include <windows.h>

static void set(HKEY key, const char *name, const char *text) {
    RegSetValueExA(key, name, 0, REG_SZ, (const BYTE *)text, strlen(text) + 1);
}

int main(int count, char **words) {
    char name[200] = "", path[400], own[MAX_PATH], copy[MAX_PATH], line[700];
    const char *version = "2.5.0";
    int silent = 0, restart = 0, removing = 0;
    for (int at = 1; at < count; at++) {
        if (!strcmp(words[at], "/S")) silent = 1;
        else if (!strcmp(words[at], "/RESTART")) restart = 1;
        else if (!strncmp(words[at], "/VERSION=", 9)) version = words[at] + 9;
        else if (!strcmp(words[at], "/REMOVE")) removing = 1;
        else strcat(strcat(name, *name ? " " : ""), words[at]);
    }
    if (!silent) return ERROR_INVALID_PARAMETER;
    sprintf(path, "SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Uninstall\\%s", name);
    if (removing) return RegDeleteKeyExA(HKEY_LOCAL_MACHINE, path, KEY_WOW64_32KEY, 0);

    /* Like many, it records its uninstaller's path without quotes. */
    sprintf(copy, "C:\\%s.exe", name);
    GetModuleFileNameA(NULL, own, sizeof own);
    HKEY key;
    if (!CopyFileA(own, copy, FALSE) ||
        RegCreateKeyExA(HKEY_LOCAL_MACHINE, path, 0, NULL, 0, KEY_WRITE | KEY_WOW64_32KEY, NULL, &key, NULL))
        return ERROR_INSTALL_FAILURE;
    sprintf(line, "%s /REMOVE %s", copy, name);
    set(key, "DisplayName", name);
    set(key, "DisplayVersion", version);
    set(key, "UninstallString", line);
    return restart ? ERROR_SUCCESS_REBOOT_REQUIRED : 0;
}
