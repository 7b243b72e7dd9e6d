/* Stands in for the programs of Windows that Wine lacks, from Microsoft's reference, by the name that it is given.
   Their settings are in C:\stand-in.ini. `powershell` is PowerShell 7 with the cmdlets of cmdlets.ps1. */
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

static const wchar_t *STORE = L"C:\\stand-in.ini";

static int powershell(void) {
    static wchar_t line[32768];
    const wchar_t *given = wcsstr(GetCommandLineW(), L" -No"), *command = wcsstr(given, L"-Command \"");
    int head = command ? command + 10 - given : 0;
    swprintf(line, 32768, L"C:\\pwsh\\pwsh.exe%.*ls%ls%ls", head, given, command ? L". C:\\cmdlets.ps1; " : L"", given + head);
    STARTUPINFOW startup = {sizeof startup};
    PROCESS_INFORMATION child;
    DWORD code = 1;
    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) return 1;
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &code);
    return code;
}

static int secedit(wchar_t **words) {
    static const wchar_t *sections[] = {L"System Access", L"Event Audit", L"Privilege Rights"};
    static wchar_t pairs[32767];
    int exports = !wcscmp(words[1], L"/export");
    if (wcscmp(words[exports ? 2 : 4], L"/cfg")) return 1;
    FILE *file = exports ? _wfopen(words[3], L"w, ccs=UTF-16LE") : NULL;
    for (int at = 0; at < 3; at++) {
        GetPrivateProfileSectionW(sections[at], pairs, 32767, exports ? STORE : words[5]);
        if (exports) fwprintf(file, L"[%ls]\n", sections[at]);
        for (wchar_t *pair = pairs, *next; *pair; pair = next) {
            next = pair + wcslen(pair) + 1;
            wchar_t *value = wcschr(pair, L'=');
            if (value) *value++ = 0;
            if (exports) fwprintf(file, L"%ls = %ls\n", pair, value);
            /* Windows takes a password's length only up to 14, and says nothing. */
            else if (wcscmp(pair, L"MinimumPasswordLength") || _wtoi(value) <= 14)
                WritePrivateProfileStringW(sections[at], pair, value && *value ? value : NULL, STORE);
        }
    }
    return file ? fclose(file) : 0;
}

static int auditpol(wchar_t **words) {
    static wchar_t pairs[32767];
    if (!wcscmp(words[1], L"/set")) {
        wchar_t number[] = {L'0' + !wcscmp(words[3], L"/success:enable") + 2 * !wcscmp(words[4], L"/failure:enable"), 0};
        return !WritePrivateProfileStringW(L"audit", words[2] + wcslen(L"/subcategory:"), number, STORE);
    }
    FILE *file = _wfopen(words[2] + wcslen(L"/file:"), L"w");
    fputs("\xc8\xec\xff,,,,,,\n", file);
    GetPrivateProfileSectionW(L"audit", pairs, 32767, STORE);
    for (wchar_t *pair = pairs; *pair; pair += wcslen(pair) + 1)
        fprintf(file, "WIN1,\xd1\xe8\xf1,\xc2\xf5\xee\xe4,%.38ls,\xd3\xf1\xef\xe5\xf5,,%ls\n", pair, pair + 39);
    return fclose(file);
}

static int powercfg(wchar_t **words) {
    if (!wcscmp(words[1], L"/setactive")) return 0;
    if (wcscmp(words[1], L"/qh")) return !WritePrivateProfileStringW(words[4], words[1], words[5], STORE);
    printf("  Minimum: 0x00000000\n  Maximum: 0xffffffff\n  Netz: 0x%08x\n  Akku: 0x%08x\n\n",
           GetPrivateProfileIntW(words[4], L"/setacvalueindex", 600, STORE),
           GetPrivateProfileIntW(words[4], L"/setdcvalueindex", 300, STORE));
    return 0;
}

static int tzutil(wchar_t **words) {
    wchar_t zone[128];
    if (!wcscmp(words[1], L"/s")) return !WritePrivateProfileStringW(L"tzutil", L"zone", words[2], STORE);
    GetPrivateProfileStringW(L"tzutil", L"zone", L"UTC", zone, 128, STORE);
    return printf("%ls", zone) < 0;
}

int wmain(int count, wchar_t **words) {
    if (wcsstr(words[0], L"powershell")) return powershell();
    if (wcsstr(words[0], L"secedit")) return secedit(words);
    if (wcsstr(words[0], L"auditpol")) return auditpol(words);
    if (wcsstr(words[0], L"powercfg")) return powercfg(words);
    if (wcsstr(words[0], L"gpupdate")) return !WritePrivateProfileStringW(L"gpupdate", L"ran", L"yes", STORE);
    return count < 2 || tzutil(words);
}
