/* Runs its argument with the requested line after it, between quotes and otherwise untouched, as
   Win32-OpenSSH does. Passed as an argument of `wine`, each quote in the line would gain a backslash. */
#include <windows.h>

int wmain(int count, WCHAR **arguments) {
    static WCHAR line[32768];
    STARTUPINFOW startup = {
        .cb = sizeof startup,
        .dwFlags = STARTF_USESTDHANDLES,
        .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
        .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
        .hStdError = GetStdHandle(STD_ERROR_HANDLE),
    };
    PROCESS_INFORMATION shell;
    DWORD code = 255;

    if (count != 2) return code;
    lstrcatW(lstrcatW(line, arguments[1]), L" \"");
    GetEnvironmentVariableW(L"SSH_ORIGINAL_COMMAND", line + lstrlenW(line), 32000);
    SetEnvironmentVariableW(L"SSH_ORIGINAL_COMMAND", NULL);
    lstrcatW(line, L"\"");
    if (CreateProcessW(NULL, line, NULL, NULL, TRUE, CREATE_NO_WINDOW, NULL, NULL, &startup, &shell)) {
        WaitForSingleObject(shell.hProcess, INFINITE);
        GetExitCodeProcess(shell.hProcess, &code);
    }
    /* Linux keeps only the low byte, and a failure must not become a success. */
    return code > 255 ? 255 : code;
}
