/* Gives cmd.exe the requested line between quotes and otherwise untouched, as Win32-OpenSSH does.
   Passed as an argument of `wine`, each quote in it would gain a backslash. */
#include <windows.h>

int main(void) {
    static WCHAR line[32768] = L"\"C:\\windows\\system32\\cmd.exe\" /c \"";
    STARTUPINFOW startup = {.cb = sizeof startup};
    PROCESS_INFORMATION shell;
    DWORD code = 255;

    GetEnvironmentVariableW(L"SSH_ORIGINAL_COMMAND", line + lstrlenW(line), 32000);
    SetEnvironmentVariableW(L"SSH_ORIGINAL_COMMAND", NULL);
    lstrcatW(line, L"\"");
    if (CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &shell)) {
        WaitForSingleObject(shell.hProcess, INFINITE);
        GetExitCodeProcess(shell.hProcess, &code);
    }
    /* Linux keeps only the low byte, and a failure must not become a success. */
    return code > 255 ? 255 : code;
}
